//! Biometric decisions.
