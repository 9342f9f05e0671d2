<?xml version="1.0" encoding="UTF-8"?>
{% set tests = passed|length + findings|length + untested|length %}
<testsuites name="shakedown" tests="{{ tests }}" failures="{{ findings|length }}" errors="{{ untested|length }}" time="{{ time }}">
  <testsuite name="{{ subject }} on {{ target }}" tests="{{ tests }}" failures="{{ findings|length }}" errors="{{ untested|length }}" skipped="{{ 0 if is_judged else passed|length }}" time="{{ time }}">
    <properties>
      <property name="verdict" value="{{ verdict|lower }}"/>
      <property name="version" value="{{ version }}"/>
      <property name="trace_hash" value="{{ trace_hash }}"/>
      <property name="repeat" value="{{ repeat }}"/>
      {% if settings %}
      <property name="settings" value="{{ settings }}"/>
      {% endif %}
      {% for allowance in allowed %}
      <property name="allowed.{{ allowance.name }}" value="{{ allowance.count }}"/>
      {% endfor %}
    </properties>
    {% for finding in findings %}
    <testcase classname="shakedown" name="{{ finding.check }}: {{ finding.origin }}">
      <failure type="{{ finding.check }}" message="{{ finding.summary }}">{{ finding.message }}

failed runs: {{ finding.count }}
case: {{ finding.case }} ({{ finding.size }})
replay: {{ finding.replay }}</failure>
    </testcase>
    {% endfor %}
    {% for gap in untested %}
    <testcase classname="shakedown" name="incomplete: {{ gap.kind }}{% if gap.case is defined %}: {{ gap.case }}{% endif %}{% if gap.transaction is defined %}: {{ gap.transaction }}{% endif %}{% if gap.at is defined %}: {{ gap.at }}{% endif %}">
      <error type="incomplete" message="{{ gap.what }}">INCOMPLETE: {{ gap.what }}
{{ gap.advice }}</error>
    </testcase>
    {% endfor %}
    {% for name in passed %}
    {% if is_judged %}
    <testcase classname="shakedown" name="{{ name }}"/>
    {% else %}
    <testcase classname="shakedown" name="{{ name }}"><skipped message="no run was judged to its end"/></testcase>
    {% endif %}
    {% endfor %}
    {% if inconclusive or warnings or known_bugs or transactions or migrations %}
    <system-out>
{% for line in warnings %}
warning: {{ line }}
{% endfor %}
{% for line in known_bugs %}
known bug: {{ line }}
{% endfor %}
{% for name, outcomes in transactions %}
transaction {{ name }}: {{ outcomes }}
{% endfor %}
{% for migration in migrations %}
{{ migration.title }}
{% for label, lines in migration.groups %}
{% for line in lines %}
{{ label }}: {{ line }}
{% endfor %}
{% endfor %}
{% endfor %}
{% for line in inconclusive %}
inconclusive: {{ line }}
{% endfor %}
    </system-out>
    {% endif %}
  </testsuite>
</testsuites>
