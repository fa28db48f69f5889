import numba


@numba.njit
def hope(preference, radius):
    return preference + 0.5 * radius
