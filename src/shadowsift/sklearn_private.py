"""Every private scikit-learn name that shadowsift uses, so that an upgrade touches one file."""

from sklearn.utils._param_validation import HasMethods, Interval, RealNotInt, StrOptions

__all__ = ["HasMethods", "Interval", "RealNotInt", "StrOptions"]
