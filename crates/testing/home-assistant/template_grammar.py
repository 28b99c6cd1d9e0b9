"""Generates random templates over the functions, filters, tests, methods and statements that kripke models."""

import random
import re

# A rule maps a nonterminal to its alternatives. `<name>` expands another nonterminal. The first list of a pair holds
# the terminal alternatives, and the second the recursive ones.
type Rule = tuple[list[str], list[str]]


def split_alternatives(text: str) -> list[str]:
    return [alternative.strip() for line in text.splitlines() for alternative in line.split(" ¦ ") if line.strip()]


def define_rule(terminals: str, recursive: str = "") -> Rule:
    return split_alternatives(terminals), split_alternatives(recursive)


RULES: dict[str, Rule] = {
    "entity": define_rule(
        "'sensor.a' ¦ 'sensor.b' ¦ 'sensor.c' ¦ 'light.d' ¦ 'binary_sensor.e' ¦ 'Sensor.A' ¦ 'nothing' ¦ own_entity",
        "(<entity> if <test> else <entity>) ¦ ('sensor.' ~ <letter>)",
    ),
    "letter": define_rule("'a' ¦ 'b' ¦ 'c'"),
    "attribute": define_rule("'level' ¦ 'mode' ¦ 'options'"),
    "state": define_rule(
        "states.sensor.a ¦ states.sensor.b ¦ states.light.d ¦ states['sensor.c'] ¦ states.sensor['a']"
    ),
    "field": define_rule("trigger.event.data.x ¦ trigger.event.data['y'] ¦ trigger.event.data.get('x') ¦ stored"),
    "integer": define_rule("0 ¦ 1 ¦ 2 ¦ 3 ¦ 7 ¦ 10 ¦ 60 ¦ 255 ¦ (-1) ¦ (-4)"),
    "number": define_rule(
        """
        <integer> ¦ <integer> ¦ 0.0 ¦ 0.5 ¦ 2.5 ¦ 1.005 ¦ 21.35 ¦ (-0.04) ¦ (-3.5) ¦ 1e-5 ¦ 1e17 ¦ pi ¦ own_number
        (states(<entity>) | float(0)) ¦ (states(<entity>) | int(0)) ¦ (states(<entity>) | float)
        now().hour ¦ now().minute ¦ now().second ¦ now().day ¦ now().month ¦ now().weekday() ¦ now().isoweekday()
        """,
        """
        (<number> <arithmetic> <number>) ¦ (<number> <arithmetic> <number>) ¦ (-<number>) ¦ (<number> ** <digits>)
        (<any> | float) ¦ (<any> | int) ¦ (<any> | float(<any>)) ¦ (<any> | int(default=<number>)) ¦ int(<text>, 0, 16)
        float(<text>, 1.5) ¦ (<number> | abs) ¦ (<number> | round) ¦ (<number> | round(<digits>)) ¦ (<text> | round(1))
        (<number> | round(<digits>, <method>)) ¦ (<any> | round(precision=<digits>, default=<any>))
        (<any> | multiply(<number>)) ¦ (<text> | add(<number>, 0)) ¦ (<number> | bitwise_and(<integer>))
        bitwise_or(<integer>, <number>) ¦ clamp(<number>, <number>, <number>) ¦ (<list> | length) ¦ (<text> | count)
        (<numbers> | sum) ¦ (<numbers> | max) ¦ min(<number>, <number>) ¦ max(<numbers>) ¦ (<list> | min)
        (<number> if <test> else <number>) ¦ <instant>.hour ¦ <instant>.minute ¦ <instant>.weekday()
        <duration>.total_seconds() ¦ <duration>.seconds ¦ as_timestamp(<any>, 0) ¦ (<numbers> | random)
        """,
    ),
    "arithmetic": define_rule("+ ¦ - ¦ * ¦ / ¦ // ¦ %"),
    "comparison": define_rule("== ¦ != ¦ < ¦ <= ¦ > ¦ >="),
    "order": define_rule("< ¦ <= ¦ > ¦ >="),
    "digits": define_rule("0 ¦ 0 ¦ 1 ¦ 2 ¦ (-1)"),
    "method": define_rule("'common' ¦ 'floor' ¦ 'ceil' ¦ 'half'"),
    "pattern": define_rule(r"""'o' ¦ '^o(n|ff)$' ¦ '\d+' ¦ '[a-z]+' ¦ '(\w)\s' ¦ 'N' ¦ '.*' ¦ '(' ¦ 'a|b' ¦ '\.'"""),
    "format": define_rule(
        "'%H:%M' ¦ '%H:%M:%S' ¦ '%H' ¦ '%A' ¦ '%a %-d %b' ¦ '%w' ¦ '%I%p' ¦ '%m-%d' ¦ '%Y' ¦ '%B %u'"
    ),
    "clock": define_rule(
        "'06:30' ¦ '12:00' ¦ '12:00:30' ¦ '22:15:00' ¦ '7:05' ¦ '00:00' ¦ '24:00' ¦ states('sensor.t')"
    ),
    "text": define_rule(
        """
        'on' ¦ 'off' ¦ '' ¦ ' On ' ¦ 'a b-c' ¦ '12' ¦ '007' ¦ '2.50' ¦ 'true' ¦ 'True' ¦ 'None' ¦ "it's" ¦ 'a,b' ¦ '1,2'
        '[1, 2]' ¦ '{"k": 1, "a": [true]}' ¦ '1_000' ¦ '1e3' ¦ 'unavailable' ¦ own_text ¦ trigger.id
        states(<entity>) ¦ states(<entity>) ¦ <state>.state ¦ (<entity> | states) ¦ <state>.entity_id ¦ <state>.domain
        """,
        """
        (<any> ~ <any>) ¦ (<text> + <text>) ¦ (<any> | string) ¦ (<any> | lower) ¦ (<text> | upper) ¦ (<text> | title)
        (<text> | capitalize) ¦ (<any> | trim) ¦ (<text> | trim('o')) ¦ (<text> | replace(<text>, <any>)) ¦ <text>[1:]
        <text>[:<integer>] ¦ <text>[<integer>] ¦ <text>.lower() ¦ <any>.upper() ¦ <text>.strip() ¦ <text>.rstrip('nf')
        <text>.lstrip() ¦ <text>.replace('o', <any>) ¦ <text>.capitalize() ¦ (<list> | join(<text>)) ¦ (<items> | join)
        '-'.join(<list>) ¦ (<text> * <digits>) ¦ (<text> | regex_replace(<pattern>, '<\\\\1>')) ¦ (<any> | to_json)
        (<text> | regex_replace(find=<pattern>)) ¦ (<text> | regex_findall_index(<pattern>)) ¦ (<text> | slugify)
        ('%02d:%s' | format(<number>, <any>)) ¦ ('%d' % <any>) ¦ <instant>.strftime(<format>) ¦ now().strftime(<format>)
        (<timestamp> | timestamp_custom(<format>)) ¦ (<number> | timestamp_custom('%H:%M', false))
        '{}-{}'.format(<any>, <text>) ¦ '{0}'.format(<any>) ¦ <list>.pop(0)
        (<text> if <test> else <text>) ¦ relative_time(<instant>) ¦ (<text> | replace('o', 'x', 1)) ¦ <text>.title()
        """,
    ),
    "type": define_rule(
        """
        defined ¦ undefined ¦ none ¦ boolean ¦ true ¦ false ¦ integer ¦ float ¦ number ¦ string ¦ mapping ¦ list
        iterable ¦ sequence ¦ datetime ¦ odd ¦ even ¦ is_number ¦ sameas(true) ¦ divisibleby(2) ¦ eq(1) ¦ in([1, 'on'])
        """
    ),
    "test": define_rule(
        """
        true ¦ false ¦ is_state(<entity>, 'on') ¦ has_value(<entity>) ¦ (<entity> is is_state('off'))
        ('level' in <state>.attributes) ¦ ('x' in trigger.event.data)
        """,
        """
        (<number> <comparison> <number>) ¦ (<text> <comparison> <text>) ¦ (<any> <comparison> <any>) ¦ (not <any>)
        (<number> <order> <number> <order> <number>) ¦ (<test> and <test>) ¦ (<test> or <test>) ¦ (not <test>)
        (<any> in <list>) ¦ (<text> not in <text>) ¦ (<any> in <any>) ¦ (<text> in <mapping>) ¦ (<any> in <items>)
        (<any> is <type>) ¦ (<any> is not <type>) ¦ (<any> | bool) ¦ bool(<any>, <any>) ¦ is_number(<any>)
        is_state(<entity>, <any>) ¦ is_state(<entity>, ('on', 'off')) ¦ is_state_attr(<entity>, <attribute>, <any>)
        (<text> is match(<pattern>)) ¦ (<any> is search(<pattern>, ignorecase=true)) ¦ (<text> | regex_match(<pattern>))
        <text>.startswith(<text>) ¦ <any>.endswith(('n', 'f')) ¦ (<list> | contains(<any>)) ¦ (<list> == <list>)
        (<instant> <order> <instant>) ¦ (<duration> <order> <duration>) ¦ (<age> <order> <limit>)
        (<age> <order> <limit>) ¦ (now().strftime('%H:%M') <comparison> <clock>) ¦ (now() <order> today_at(<clock>))
        (now().strftime('%H:%M:%S') <comparison> <clock>) ¦ (now().time() <order> today_at(<clock>).time())
        (<timestamp> <order> <timestamp>)
        """,
    ),
    "limit": define_rule("0 ¦ 1 ¦ 2 ¦ 3.5 ¦ 30 ¦ 100 ¦ 300 ¦ 4000"),
    "change": define_rule("<state>.last_changed ¦ <state>.last_changed ¦ as_local(<state>.last_changed)"),
    "instant": define_rule(
        "now() ¦ now() ¦ utcnow() ¦ today_at(<clock>) ¦ today_at() ¦ <change>",
        """
        (<instant> + <duration>) ¦ (<instant> - <duration>) ¦ as_datetime(<timestamp>) ¦ (<instant> | as_local)
        now().replace(hour=<integer>, minute=<number>, second=0, microsecond=0) ¦ <instant>.replace(minute=<integer>)
        """,
    ),
    "duration": define_rule(
        "timedelta(minutes=<integer>) ¦ timedelta(seconds=<limit>) ¦ timedelta(1, hours=2) ¦ (now() - <change>)",
        "(<instant> - <instant>) ¦ (<duration> + <duration>) ¦ timedelta(minutes=<number>)",
    ),
    "timestamp": define_rule(
        "as_timestamp(now()) ¦ now().timestamp() ¦ (<change> | as_timestamp)",
        "as_timestamp(<instant>) ¦ (<timestamp> + <limit>) ¦ (<timestamp> - <limit>) ¦ (<timestamp> | float)",
    ),
    "age": define_rule(
        """
        (now() - <change>).total_seconds() ¦ (now() - <change>).seconds ¦ (now() - <change>).days
        (as_timestamp(now()) - as_timestamp(<change>))
        """,
        "(<age> / 60) ¦ (<age> // 60) ¦ (<age> | int) ¦ (<age> | round) ¦ (<age> * 2) ¦ (<age> | round(0, 'ceil'))",
    ),
    "numbers": define_rule(
        "[1, 2, 3] ¦ [0.1, 0.2, 0.3] ¦ []",
        "[<number>, <number>] ¦ [<number>, <number>, <number>] ¦ (<list> | map('float', 0) | list) ¦ range(<integer>)",
    ),
    "states": define_rule(
        "expand('group.all') ¦ expand('sensor.a', 'group.all') ¦ (['light.d', 'sensor.b'] | expand)",
        """
        expand(<entity>) ¦ (<states> | selectattr('state', <selector>)) ¦ (<states> | rejectattr('domain', 'eq', 'light'))
        (<states> | selectattr('attributes.level', <selector>)) ¦ (<states> | sort(attribute='entity_id'))
        """,
    ),
    "selector": define_rule(
        "'eq', 'on' ¦ '!=', 'off' ¦ 'in', ['on', '12', 3] ¦ 'defined' ¦ 'is_number' ¦ 'gt', 2 ¦ 'match', 'o' ¦ 'string'"
    ),
    "items": define_rule(
        "range(3) ¦ range(1, 8, 3) ¦ (1, 'on') ¦ own_mapping.values() ¦ own_mapping.keys() ¦ <list>",
        """
        (<items> | select) ¦ (<items> | select(<selector>)) ¦ (<items> | reject(<selector>)) ¦ (<items> | map('int'))
        (<items> | map('string')) ¦ (<items> | map('round', 1, default=0)) ¦ (<items> | unique) ¦ (<list> | reverse)
        (<states> | map(attribute='state')) ¦ (<states> | map(attribute='entity_id')) ¦ (<any> | select('string'))
        (<states> | map(attribute='attributes.level', default=0))
        """,
    ),
    "list": define_rule(
        "[] ¦ ['on', 'off'] ¦ ['b', 'A', 'a'] ¦ own_list ¦ <numbers>",
        """
        [<any>] ¦ [<any>, <any>] ¦ (<list> + <list>) ¦ (<items> | list) ¦ (<items> | list) ¦ (<any> | list) ¦ <list>[1:]
        (<items> | sort) ¦ (<list> | sort(reverse=true)) ¦ <text>.split() ¦ <text>.split(<text>) ¦ <any>.split(',', 1)
        (<text> | regex_findall(<pattern>)) ¦ (<list> if <test> else <list>) ¦ (<list> * 2)
        """,
    ),
    "mapping": define_rule(
        "{} ¦ {'on': 1, 'off': 0} ¦ {1: 'a', 2.5: 'b'} ¦ own_mapping",
        """
        {'on': <any>, 'k': <any>} ¦ {<text>: 1} ¦ dict(k=<any>) ¦ dict(<mapping>, **{'z': <number>})
        (<mapping> if <test> else <mapping>) ¦ dict.fromkeys(<list>)
        """,
    ),
    "any": define_rule(
        """
        <number> ¦ <text> ¦ <test> ¦ none ¦ undefined_name ¦ state_attr(<entity>, <attribute>) ¦ <field>
        <state>.attributes.level ¦ <state>.attributes.get('mode', 5) ¦ <list>
        """,
        """
        <number> ¦ <number> ¦ <text> ¦ <text> ¦ <test> ¦ <test> ¦ <list> ¦ <mapping> ¦ (<any> or <any>)
        (<any> and <any>) ¦ (<any> if <any>) ¦ (<any> if <test> else <any>) ¦ (<any> | default(<any>))
        (<any> | default(<any>, true)) ¦ iif(<any>, <any>, <any>) ¦ (<any> | iif('y', 'n', if_none='-')) ¦ <any>.k
        <mapping>[<any>] ¦ <mapping>.get(<text>) ¦ <mapping>.get(<text>, <any>) ¦ <list>[<integer>] ¦ <any>[0]
        (<items> | first) ¦ (<list> | last) ¦ (<text> | from_json) ¦ (<any> <arithmetic> <any>) ¦ <duration>
        (<states> | list | count) ¦ (<states> | first).state ¦ (<items> | length) ¦ (<any> | first)
        """,
    ),
    "space": (["", "", " ", "\n  "], []),
    "block": define_rule(
        "{{ <any> }} ¦ {{ <test> }} ¦ {{ <number> }} ¦ {{ <text> }} ¦ {{- <any> -}} ¦ true ¦ 5 ¦ on",
        """
        {{ <any> }} ¦ {{ <test> }} ¦ {{ <test> }} ¦ {{ <number> }} ¦ {{ <text> }} ¦ {{ <list> }} ¦ <block><space><block>
        {% if <any> %}<space><block><space>{% else %}<space><block>{% endif %} ¦ {% if <test> %}<block>{% endif %}
        {% if <test> %}<block>{% elif <test> %}<block>{% else %}<block>{% endif %} ¦ [{{ <number> }}, '{{ <text> }}']
        {% set own_number = <number> %}<space><block> ¦ {% set own_text = <any> %}<space>{{ own_text }}
        {% if <test> %}{% set v = <any> %}{% endif %}<space>{{ v | default('unset') }}
        {% set v %}<block>{% endset %}{{ v | length }} ¦ {% set p, q = <list> %}{{ q }}
        {% for v in <items> %}<space><body>{% endfor %} ¦ {% for v in <items> if v %}<body>{% else %}none{% endfor %}
        {% for k, v in <mapping>.items() %}{{ k }}<body>{% endfor %}
        {% set n = namespace(v=0) %}{% for v in <items> %}<space><update>{% endfor %}<space>{{ n.v }}
        {% set n = namespace(v=[]) %}{% for v in <items> if <test> %}{% set n.v = n.v + [v] %}{% endfor %}{{ n.v }}
        {% macro m(p, q=2) %}<space>{{ p }}{{ q }}<block>{% endmacro %}{{ m(<any>) }}{{ m(1, q=<any>) | trim }}
        {% set g = <items> %}{{ g | list }}{{ g | list | length }}
        """,
    ),
    "body": define_rule(
        """
        {{ v }} ¦ {{ loop.index }}{{ ',' if not loop.last }} ¦ {{ loop.index0 }}{{ loop.length }}{{ loop.first }}
        {% if <test> %}{% break %}{% endif %}{{ v }} ¦ {% if v is string %}{% continue %}{% endif %}{{ loop.revindex }}
        {% set own_text = v %}{{ own_text }}
        """
    ),
    "update": define_rule(
        """
        {% set n.v = n.v + 1 %} ¦ {% set n.v = n.v + v %} ¦ {% if v %}{% set n.v = n.v + 1 %}{% endif %}
        {% if <test> %}{% set n.v = v %}{% break %}{% endif %}
        """
    ),
}
NONTERMINAL = re.compile(r"<([a-z]+)>")
MAX_DEPTH = 4


def expand_nonterminal(generator: random.Random, name: str, depth: int) -> str:
    terminals, recursive = RULES[name]
    is_recursive = recursive and depth > 0 and generator.random() < 0.8
    alternative = generator.choice(recursive if is_recursive else terminals)
    return NONTERMINAL.sub(lambda match: expand_nonterminal(generator, match[1], depth - 1), alternative)


def generate_template(generator: random.Random) -> str:
    while True:
        template = expand_nonterminal(generator, "block", generator.randint(2, MAX_DEPTH)).strip()
        if "{{" in template or "{%" in template:
            return template
