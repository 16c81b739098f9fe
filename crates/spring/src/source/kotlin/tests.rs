//! Tests of the Kotlin reader.
