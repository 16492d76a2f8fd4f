"""What an event can turn out to be."""

DEBRIS, BEAD, LIVE, DEAD, SATURATED, DOUBLET, OUTSIDE, UNLABELLED, CLUMP = range(9)
NAMES = (
    "debris",
    "bead",
    "live",
    "dead",
    "saturated",
    "doublet",
    "outside",
    "unlabelled",
    "bead_clump",
)

# Marks that travel with a file's channels, under names that no channel can have.
OFF_SCALE, FORWARD_OFF_SCALE, IN_POPULATION = "\0off scale", "\0forward", "\0population"
