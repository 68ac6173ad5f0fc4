"""Operations over windows that slide across images. `numr.nn` exports them, and plans know them."""
