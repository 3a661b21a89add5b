openapi: 3.1.0
info:
  title: Agent ledger
  version: "1"
  description: >-
    The answers of `agentcontract bill` and `agentcontract calls`, with the flags as parameters.
    Money is an exact decimal of US dollars in a string. A limited token sees only what it covers.
security:
  - token: []
paths:
  /api/v1/bill:
    get:
      summary: Add up tokens and costs, each request once
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/where"
        - {name: by, in: query, description: A dimension or a built-in key, schema: {type: array, items: {type: string}}}
        - {name: top, in: query, description: Only so many rows, schema: {type: integer, minimum: 1}}
        - {name: format, in: query, description: CSV and FOCUS come whole, schema: {enum: [json, csv, focus]}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/page"
      responses:
        "200":
          description: The bill. Each page has the whole total.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Bill"}}
            text/csv: {}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/calls:
    get:
      summary: List tool calls in order of request, each once and with its last outcome
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/where"
        - {name: tool, in: query, schema: {type: array, items: {type: string}}}
        - {name: outcome, in: query, schema: {type: array, items: {$ref: "#/components/schemas/Outcome"}}}
        - {name: decided-by, in: query, schema: {type: array, items: {enum: [user, policy, hook]}}}
        - {name: finding, in: query, schema: {type: array, items: {enum: [ran_after_denial, arguments_changed]}}}
        - {name: trace, in: query, description: The start of the id of a trace that asked or answered, schema: {type: string}}
        - {name: format, in: query, description: CSV comes whole, schema: {enum: [json, csv]}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/page"
      responses:
        "200":
          description: The calls
          content:
            application/json: {schema: {$ref: "#/components/schemas/Calls"}}
            text/csv: {}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/findings:
    get:
      summary: Count findings by service and rule
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/where"
      responses:
        "200":
          description: The counts, for the services with most errors first
          content:
            application/json: {schema: {$ref: "#/components/schemas/Findings"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/traces/{id}:
    get:
      summary: Give one run with its requests, calls, findings and spans
      parameters:
        - {name: id, in: path, required: true, description: The trace's id or its start, schema: {type: string}}
      responses:
        "200":
          description: The run
          content:
            application/json: {schema: {$ref: "#/components/schemas/Run"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/budgets:
    get:
      summary: Say where each budget stands in the current UTC month
      responses:
        "200":
          description: The budgets
          content:
            application/json: {schema: {$ref: "#/components/schemas/Budgets"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/openapi.yaml:
    get:
      summary: Give this description
      responses:
        "200": {description: The description, content: {application/yaml: {}}}
  /metrics:
    get:
      summary: Give the month's spend and the budgets as Prometheus gauges
      responses:
        "200": {description: The gauges, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    from: {name: from, in: query, description: "Included: 2026-11, 2026-11-01, an RFC 3339 time, or an age such as 7d", schema: {type: string}}
    to: {name: to, in: query, description: Not included, schema: {type: string}}
    where: {name: where, in: query, description: KEY=VALUE for any key of by, schema: {type: array, items: {type: string}}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
    page: {name: page, in: query, description: The next_page of the answer before, schema: {type: string}}
  responses:
    Error:
      description: 400 for a bad parameter, 401 without a valid token, 404 for no such run, 503 past the time limit
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
  schemas:
    Money: {type: [string, "null"], description: Null where nothing was priced}
    Texts: {type: array, items: {type: string}}
    Values: {type: object, additionalProperties: {type: string}}
    Outcome: {enum: [executed, rejected, cancelled, expired, unresolved, unknown]}
    Caveats:
      required: [doubts, warnings]
      properties:
        doubts:
          type: array
          items:
            properties: {reason: {type: string}, count: {type: integer}, message: {type: string}}
        warnings: {$ref: "#/components/schemas/Texts"}
    Totals:
      properties:
        requests: {type: integer}
        input_tokens: {type: integer}
        output_tokens: {type: integer}
        cache_read_tokens: {type: integer}
        cache_write_tokens: {type: integer}
        reasoning_tokens: {type: integer}
        units: {type: object, additionalProperties: {type: number}}
        cost: {$ref: "#/components/schemas/Money"}
        unpriced_requests: {type: integer}
        doubtful_requests: {type: integer}
    Rate:
      properties:
        quantity: {type: number}
        rate: {$ref: "#/components/schemas/Money"}
        per: {type: integer}
        source: {type: string}
    Row:
      description: A row by unit has its rate, and one by request the rest.
      allOf: [{$ref: "#/components/schemas/Totals"}, {$ref: "#/components/schemas/Rate"}]
      properties:
        by: {$ref: "#/components/schemas/Values"}
        time: {type: string, format: date-time}
        trace_id: {type: string}
        span_id: {type: string}
        response_id: {type: string}
        provider: {type: string}
        model: {type: string}
        tier: {type: string}
        doubt: {type: string}
        lines:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Rate"}]
            properties: {unit: {type: string}, cost: {$ref: "#/components/schemas/Money"}}
    Bill:
      allOf: [{$ref: "#/components/schemas/Caveats"}]
      required: [total, rows, unpriced]
      properties:
        total: {$ref: "#/components/schemas/Totals"}
        rows: {type: array, items: {$ref: "#/components/schemas/Row"}}
        other_rows: {type: integer}
        unpriced:
          type: array
          items:
            properties: {provider: {type: string}, model: {type: string}, reason: {type: string}, requests: {type: integer}}
        prices: {type: string}
        closed:
          type: array
          items:
            properties: {through: {type: string}, closed_at: {type: string, format: date-time}, prices: {type: string}}
        adjustments: {$ref: "#/components/schemas/Totals"}
        next_page: {type: string}
    Call:
      properties:
        id: {type: string}
        name: {type: string}
        outcome: {$ref: "#/components/schemas/Outcome"}
        failed: {type: boolean}
        attempts: {type: integer}
        decided_by: {type: string}
        mcp_server: {type: string}
        arguments: {type: string}
        findings: {$ref: "#/components/schemas/Texts"}
        time: {type: string, format: date-time}
        trace_id: {type: string}
        answer_trace_id: {type: string}
        span_id: {type: string}
        requested_by: {type: string}
        service: {type: string}
        agent: {type: string}
        dimensions: {$ref: "#/components/schemas/Values"}
        doubtful: {type: boolean}
        doubt: {type: string}
    Calls:
      allOf: [{$ref: "#/components/schemas/Caveats"}]
      required: [calls]
      properties:
        calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
        next_page: {type: string}
    Findings:
      allOf: [{$ref: "#/components/schemas/Caveats"}]
      properties:
        findings:
          type: array
          items:
            properties: {service: {type: string}, rule: {type: string}, level: {type: string}, count: {type: integer}, repaired: {type: integer}}
    Spans:
      type: array
      items:
        description: Times are in milliseconds from the run's start.
        properties:
          id: {type: string}
          name: {type: string}
          kind: {enum: [agent, model, tool, other]}
          depth: {type: integer}
          start: {type: number}
          end: {type: number}
          overrun: {type: number}
          tokens: {type: string}
          request: {type: string}
          call_id: {type: string}
          failed: {type: boolean}
          added: {type: boolean}
          findings: {$ref: "#/components/schemas/Texts"}
          changes: {$ref: "#/components/schemas/Texts"}
    Run:
      allOf: [{$ref: "#/components/schemas/Caveats"}]
      properties:
        trace_id: {type: string}
        verdict: {type: string}
        name: {type: string}
        service: {type: string}
        start: {type: string, format: date-time}
        total: {$ref: "#/components/schemas/Totals"}
        requests: {type: array, items: {$ref: "#/components/schemas/Row"}}
        calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
        findings:
          type: array
          items:
            properties:
              rule: {type: string}
              level: {type: string}
              repaired: {type: boolean}
              span_id: {type: string}
              service: {type: string}
              message: {type: string}
        length: {type: number}
        spans: {$ref: "#/components/schemas/Spans"}
        repaired_spans: {$ref: "#/components/schemas/Spans"}
    Budgets:
      properties:
        budgets:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Caveats"}]
            properties:
              name: {type: string}
              where: {$ref: "#/components/schemas/Values"}
              limit_usd: {$ref: "#/components/schemas/Money"}
              spent_usd: {$ref: "#/components/schemas/Money"}
              forecast_usd: {$ref: "#/components/schemas/Money"}
              unpriced_requests: {type: integer}
              doubtful_requests: {type: integer}
