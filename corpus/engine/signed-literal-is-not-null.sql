-- note: A conjunction with a part that is plainly false is dropped before its names are looked up.
SELECT 1 WHERE +1 ISNULL AND missing;
