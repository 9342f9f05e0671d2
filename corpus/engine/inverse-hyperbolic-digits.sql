-- These agree with the C library to the last digit.
SELECT acosh(15), acosh(100), acosh(101.430e11), asinh(171.368e15), asinh(-4.995040555171343e285), atanh(0.3);
