"""`compare`: data sets or functions, by algorithms, classifiers and seeds."""
