"""What can be shown about a change, as before against after."""
