"""The engine of `tuned`: an encoder that reads both sentences together, fine-tuned with a head over the link grid."""
