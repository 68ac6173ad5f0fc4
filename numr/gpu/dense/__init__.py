"""The host's side of dense factorisations."""
