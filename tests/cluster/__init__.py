"""A package, so that the cluster is taken down as soon as these tests are done."""
