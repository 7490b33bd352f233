//! Scores in, figures out.
