"""Operations on the arrays behind a sparse array. Each is composed of dense ones, and may be overridden."""
