<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="shakedown" tests="9" failures="1" errors="0" time="0.066">
  <testsuite name="2 seeds on SQLite 3.55.0" tests="9" failures="1" errors="0" skipped="0" time="0.066">
    <properties>
      <property name="version" value="0.1.0"/>
      <property name="trace_hash" value="df90c28fc056216f"/>
      <property name="repeat" value="shakedown --seeds 0..30 --fail-fast --workload app.sql --from shop.db --target sqlite"/>
    </properties>
    <testcase classname="shakedown" name="invariant: seed 1">
      <failure type="invariant" message="after the kill, the migration is left half done, as it commits more than once">step 1: after the kill, the migration is left half done, as it commits more than once
  expected no change, or all of these:
             changed: CREATE TABLE jar(id INTEGER PRIMARY KEY, note TEXT, b, c)
             jar holds 2 rows: (1, &#x27;salt&#x27;, NULL, NULL) (2, &#x27;rice&#x27;, NULL, NULL)
  got      the database is left with these changes:
             changed: CREATE TABLE jar(id INTEGER PRIMARY KEY, note TEXT, b)
             jar holds 2 rows: (1, &#x27;salt&#x27;, NULL) (2, &#x27;rice&#x27;, NULL)

failed runs: 1
case: campaign&#x2f;1.json (1 step, shrunk from 4 in 0.05 s)
replay: shakedown replay campaign&#x2f;1.json --target sqlite</failure>
    </testcase>
    <testcase classname="shakedown" name="result"/>
    <testcase classname="shakedown" name="error"/>
    <testcase classname="shakedown" name="durability"/>
    <testcase classname="shakedown" name="integrity"/>
    <testcase classname="shakedown" name="schema"/>
    <testcase classname="shakedown" name="panic"/>
    <testcase classname="shakedown" name="hang"/>
    <testcase classname="shakedown" name="determinism"/>
  </testsuite>
</testsuites>
