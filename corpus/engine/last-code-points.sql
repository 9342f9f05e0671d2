-- note: U+FFFE and U+FFFF are characters like any other.
SELECT unicode(char(65535)), unicode(char(65534)), char(65535) GLOB char(65533);
