import fastduel as fd
from fastduel.policies.catalogue import BUILT_IN

NEED_FEATURES = [name for name in BUILT_IN if fd.Policy(name).estimator_code.needs_features]
NEED_NO_FEATURES = [name for name in BUILT_IN if name not in NEED_FEATURES]
