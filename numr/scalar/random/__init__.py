"""Random numbers as scalar functions: counters to words, and words to draws. Seeded streams rest on them."""
