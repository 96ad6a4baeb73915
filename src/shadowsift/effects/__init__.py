"""How each selected column matters: its ranges, direction, strength, partner, family and drift."""

from shadowsift.effects.account import Leads, with_effects, with_effects_later

__all__ = ["Leads", "with_effects", "with_effects_later"]
