"""Checks figures, arithmetic, companies and dates by code."""
