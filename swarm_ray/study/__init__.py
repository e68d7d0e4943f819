"""`compare`: data sets or functions, by algorithms, learners and seeds."""
