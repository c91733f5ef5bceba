"""What the user knows beforehand: decay rates, a prior network and the stimuli."""
