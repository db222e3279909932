"""Good rules without a proof, which let the search prune early."""
