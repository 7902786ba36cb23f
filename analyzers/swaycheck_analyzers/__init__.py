"""Tell whether an agent's conclusion rests on evidence or was swayed."""
