"""Loading a policy file, and the policies that are built in."""
