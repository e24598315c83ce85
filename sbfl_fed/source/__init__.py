"""Python source as statements and words."""
