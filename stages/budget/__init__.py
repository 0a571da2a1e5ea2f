"""The budget gate, the ceilings, and the calls that count against them."""
