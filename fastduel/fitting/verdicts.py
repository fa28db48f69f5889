"""What a fit may call an evaluator."""

FAN, ATTACKER, SPAMMER, DISSENTER = "fan", "attacker", "spammer", "dissenter"
ALWAYS_FIRST, ALWAYS_SECOND = "always picks first", "always picks second"
RELIABLE, TRUSTED, EITHER_SIGN = "reliable", "trusted", "reliable or attacker"
UNKNOWN, NOT_ESTIMATED = "too few votes to tell", "not estimated"

MOST_WORRYING_FIRST = (FAN, ATTACKER, ALWAYS_FIRST, ALWAYS_SECOND, SPAMMER)
