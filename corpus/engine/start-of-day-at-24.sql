-- note: The day of a time without a date is 1 January 2000, even at 24:00.
SELECT datetime('24:00', 'start of day'), datetime('2020-01-01 24:00', 'start of day');
SELECT datetime('24:00:00', 'subsec', 'start of day');
