"""What users call: short drivers over the layers below."""
