"""The rerun engine: runs chosen tests again in confined worker processes."""
