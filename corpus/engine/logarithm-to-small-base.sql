-- A base may be below 1, and both arguments must be numbers.
SELECT log(0.1, 100), log(1e-5, 1e16), log(1, 5), log(0, 5), log(2, '8'), log(2, '8 bits'), log(2, x'38');
