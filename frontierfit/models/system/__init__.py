"""A frontier together with equations for its inputs, whose errors w may depend on u."""
