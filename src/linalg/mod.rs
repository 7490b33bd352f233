//! Class means and scatter, in a fixed order.
