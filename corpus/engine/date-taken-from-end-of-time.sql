-- note: 24:00 on the last day is out of range, but a date may be taken from it.
SELECT datetime('9999-12-31 24:00', column1) FROM (VALUES ('-0000-11-30'), ('-00001-00-00 01:00'), ('-0000-00-01'), ('-1 day'), ('-1 month'), ('-01:00'), ('start of year'), ('subsec'), ('weekday -1'));
SELECT datetime('9999-12-31 24:00Z', '-0001-00-00'), datetime('9999-12-31 24:00+01:00', '-0001-00-00');
