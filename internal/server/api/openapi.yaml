openapi: 3.0.3
info:
  title: Evenhand
  version: "1"
  description: Assignment, events and reports. Later releases may add fields, so clients should ignore those they do not know.
  license: {name: Apache-2.0}
security: [{token: []}, {}]

paths:
  /v1/assign:
    post:
      operationId: assign
      summary: Decide, and log the exposure of an enrolled unit
      security: [{token: []}, {pageToken: []}, {}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Question"}}}}
      responses:
        "200": {description: The decision, content: {application/json: {schema: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/assignments:
    post:
      operationId: assignMany
      summary: Decide for up to 10,000 requests
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [requests], properties: {requests: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Question"}}}}
      responses:
        "200":
          description: The decisions, in order
          content:
            application/json:
              schema: {type: object, required: [decisions], properties: {decisions: {type: array, items: {$ref: "#/components/schemas/Decision"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/interleave:
    post:
      operationId: interleave
      summary: Blend two rankings for an enrolled unit, and log what it is shown
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [experiment, unit, request, rankings]
              properties:
                experiment: {type: string}
                unit: {$ref: "#/components/schemas/Id"}
                request: {$ref: "#/components/schemas/Id"}
                rankings: {type: object, description: By variant, additionalProperties: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Id"}}}
                length: {type: integer, minimum: 1, maximum: 1000, description: "Left out, it is that of the longer ranking"}
                attributes: {$ref: "#/components/schemas/Attributes"}
                log: {type: boolean, default: true}
      responses:
        "200":
          description: The list to show. A unit that is not enrolled gets its variant's own
          content:
            application/json:
              schema:
                type: object
                required: [items, teams, enrolled, reason]
                properties:
                  items: {$ref: "#/components/schemas/Texts"}
                  teams: {$ref: "#/components/schemas/Teams"}
                  enrolled: {type: boolean}
                  reason: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /v1/events:
    post:
      operationId: sendEvents
      summary: Log events. One bad event refuses the batch
      security: [{token: []}, {pageToken: []}, {}]
      parameters:
        - {name: last_call, in: query, description: "For the role browser: keep the valid lines, whatever the others are", schema: {type: boolean}}
        - {name: sent_at, in: query, description: "The sender's clock as it sends, by which the events' times are corrected", schema: {type: string, format: date-time}}
        - {name: Idempotency-Key, in: header, description: Makes a repeat of a batch without ids count once, schema: {type: string}}
        - {name: Content-Encoding, in: header, schema: {type: string, enum: [gzip, identity]}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {oneOf: [{$ref: "#/components/schemas/Event"}, {type: array, items: {$ref: "#/components/schemas/Event"}}]}
          application/x-ndjson: {schema: {type: string}}
          application/vnd.evenhand.records: {schema: {type: string, format: binary, description: The Go SDK's own form}}
      responses:
        "200":
          description: The events are on disk
          content: {application/json: {schema: {type: object, required: [accepted], properties: {accepted: {type: integer}, discarded: {type: integer}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/batch:
    post:
      operationId: sendSegmentBatch
      summary: Take track, identify and alias messages from Segment's and RudderStack's clients. A bad one is skipped and counted
      security: [{token: []}, {writeKey: []}]
      requestBody: &segmentBatchBody
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: true, required: [batch], properties: {batch: {type: array, items: {}}}}
      responses: &segmentResponses
        "200":
          description: The events are on disk
          content:
            application/json:
              schema: {type: object, properties: {accepted: {type: integer}, ignored: {type: integer}, skipped: {type: integer}, first_error: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/b: &segmentBatch
    post: {summary: The same as /v1/batch, security: [{token: []}, {writeKey: []}], requestBody: *segmentBatchBody, responses: *segmentResponses}
  /v1/import: *segmentBatch
  /v1/track: &segmentMessage
    post:
      summary: Take one message of Segment's or RudderStack's clients, whose type the route gives
      security: [{token: []}, {writeKey: []}]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: true}}}}
      responses: *segmentResponses
  /v1/t: *segmentMessage
  /v1/identify: *segmentMessage
  /v1/i: *segmentMessage
  /v1/alias: *segmentMessage
  /v1/a: *segmentMessage
  /v1/page: *segmentMessage
  /v1/p: *segmentMessage
  /v1/screen: *segmentMessage
  /v1/s: *segmentMessage
  /v1/group: *segmentMessage
  /v1/g: *segmentMessage
  /v1/snapshot:
    get:
      operationId: getSnapshot
      summary: What an SDK needs to decide
      parameters:
        - {$ref: "#/components/parameters/IfNoneMatch"}
        - {name: wait, in: query, description: "How long to hold the request while nothing changes, such as 30s", schema: {type: string}}
      responses:
        "200": {description: The snapshot, content: {application/json: {schema: {$ref: "#/components/schemas/Snapshot"}}}}
        "304": {description: Nothing has changed}
        default: {$ref: "#/components/responses/Error"}
  /v1/experiments:
    get:
      operationId: listExperiments
      responses:
        "200":
          description: All experiments, by key
          content:
            application/json:
              schema: {type: object, required: [experiments], properties: {experiments: {type: array, items: {$ref: "#/components/schemas/Experiment"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/experiments/{key}:
    parameters: &changing [{$ref: "#/components/parameters/Key"}, {$ref: "#/components/parameters/IfMatch"}, {$ref: "#/components/parameters/Author"}]
    get:
      operationId: getExperiment
      responses: &experiment
        "200": {$ref: "#/components/responses/Experiment"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putExperiment
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Experiment"}}}}
      responses:
        "200": {$ref: "#/components/responses/Experiment"}
        "201": {$ref: "#/components/responses/Experiment"}
        default: {$ref: "#/components/responses/Error"}
  /v1/experiments/{key}/start:
    parameters: *changing
    post:
      operationId: start
      summary: Start now, in the past or in the future; or resume after a pause
      requestBody: {content: {application/json: {schema: {type: object, properties: {at: {type: string, format: date-time}}}}}}
      responses: *experiment
  /v1/experiments/{key}/pause:
    parameters: *changing
    post: {operationId: pause, responses: *experiment}
  /v1/experiments/{key}/stop:
    parameters: *changing
    post:
      operationId: stop
      summary: End the phase, and roll out a variant if one is named. Before the final look, the reply has a warning
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                variant: {type: string}
                at: {$ref: "#/components/schemas/Past"}
                watch:
                  type: object
                  description: Opens a phase in which a share of the units that get the variant are logged
                  properties: {share: {type: number, default: 1}, margin: {type: number, default: 0.05}}
      responses: *experiment
  /v1/experiments/{key}/reweight:
    parameters: *changing
    post:
      operationId: reweight
      summary: Change the weights, and drop or add treatments, within the phase. The reply has moved
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                weights: {type: object, description: "By variant. One that is left out keeps its weight, and 0 drops it", additionalProperties: {type: number}}
                add: {$ref: "#/components/schemas/Variants"}
                at: {$ref: "#/components/schemas/Past"}
                dry_run: {type: boolean}
      responses: *experiment
  /v1/experiments/{key}/restart:
    parameters: *changing
    post:
      operationId: restart
      summary: Open a new phase. The body's top-level fields replace the definition's, and null removes one
      requestBody: {content: {application/json: {schema: {type: object, additionalProperties: true}}}}
      responses: *experiment
  /v1/experiments/{key}/archive:
    parameters: *changing
    post: {operationId: archive, responses: *experiment}
  /v1/experiments/{key}/advance:
    parameters: *changing
    post: {operationId: advance, summary: Open the tuning round that the latest report proposes, responses: *experiment}
  /v1/experiments/{key}/history:
    parameters: &keyed [{$ref: "#/components/parameters/Key"}]
    get:
      operationId: getHistory
      parameters:
        - {name: phases, in: query, description: "With own, a version lists only its latest phase and any that it closed", schema: {type: string, enum: [all, own], default: all}}
      responses:
        "200":
          description: Every version, oldest first
          content:
            application/json:
              schema: {type: object, required: [history], properties: {history: {type: array, items: {$ref: "#/components/schemas/Version"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/experiments/{key}/applied:
    parameters: *keyed
    get:
      operationId: getApplied
      responses: &applied
        "200": {description: The definition that assign apply last recorded, content: {application/json: {schema: {$ref: "#/components/schemas/Experiment"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putApplied
      description: It changes nothing in the experiment
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Experiment"}}}}
      responses: *applied
  /v1/experiments/{key}/explain:
    parameters: *keyed
    post:
      operationId: explain
      summary: Say why a unit gets its variant. Nothing is recorded
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [unit], properties: {unit: {$ref: "#/components/schemas/Id"}, attributes: {$ref: "#/components/schemas/Attributes"}}}
      responses:
        "200": {description: The decision and its cause, content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/experiments/{key}/reports:
    parameters: *keyed
    get:
      operationId: listReports
      parameters: [{$ref: "#/components/parameters/Phase"}]
      responses:
        "200":
          description: The stored reports, newest first
          content:
            application/json:
              schema: {type: object, required: [reports], properties: {reports: {type: array, items: {$ref: "#/components/schemas/ReportSummary"}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: makeReport
      summary: Analyse now, and store the report under its phase and date
      parameters: [{$ref: "#/components/parameters/Format"}, {$ref: "#/components/parameters/Full"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                as_of: {type: string, description: "A time, or a date for the end of that day"}
                phase: {type: integer}
                by:
                  type: array
                  items: {type: string}
                  description: Attributes to break the report down by, or * to search all. Such a report is not stored
      responses: &report
        "200":
          description: The report
          content:
            application/json: {schema: {$ref: "#/components/schemas/Report"}}
            text/*: {}
        default: {$ref: "#/components/responses/Error"}
  /v1/experiments/{key}/reports/{date}:
    get:
      operationId: getReport
      parameters:
        - {$ref: "#/components/parameters/Key"}
        - {name: date, in: path, required: true, description: "A date such as 2026-03-15, or latest", schema: {type: string}}
        - {$ref: "#/components/parameters/Phase"}
        - {$ref: "#/components/parameters/Format"}
        - {$ref: "#/components/parameters/Full"}
      responses: *report
  /v1/experiments/{key}/export:
    get:
      operationId: exportRows
      summary: The rows that a report is made of
      parameters:
        - {$ref: "#/components/parameters/Key"}
        - {name: rows, in: query, required: true, schema: {type: string, enum: [units, predictions, outcomes, errors]}}
        - {name: format, in: query, schema: {type: string, enum: [csv, parquet], default: csv}}
        - {name: as_of, in: query, description: "A time, or a date for the end of that day", schema: {type: string}}
        - {name: phase, in: query, schema: {type: integer}}
      responses:
        "200": {description: The rows, content: {text/csv: {}, application/vnd.apache.parquet: {}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/imports:
    post:
      operationId: importFiles
      summary: Store the rows of files as events. The query has the flags of analyzer import, such as type and column
      requestBody: {required: true, content: {multipart/form-data: {}}}
      responses:
        "200": {description: What became of the rows, content: {application/json: {schema: {$ref: "#/components/schemas/ImportSummary"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sources:
    get:
      operationId: listSources
      responses:
        "200":
          description: Each source's last sync, by name
          content:
            application/json:
              schema: {type: object, properties: {sources: {type: array, items: {$ref: "#/components/schemas/Source"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/sources/{name}/sync:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    post:
      operationId: syncSource
      summary: Sync a source that this node declares, and answer when that has ended. A sharp drop gives 409, and any other failure 502
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {dry_run: {type: boolean}, full: {type: boolean}, accept_drop: {type: boolean}}}
      responses:
        "200": {description: What became of the rows, content: {application/json: {schema: {$ref: "#/components/schemas/SyncSummary"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/results:
    get:
      operationId: listResults
      parameters:
        - {name: metric, in: query, description: A metric's name in its experiments, schema: {type: string}}
        - {name: use, in: query, description: "In its place, a metric of the library, under whatever name", schema: {type: string}}
      responses:
        "200":
          description: How each treatment of each finished experiment did on a metric, at its first verdict. Newest first
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      properties:
                        experiment: {type: string}
                        phase: {type: integer}
                        date: {type: string}
                        treatment: {type: string}
                        decision: {type: string, description: The treatment's own}
                        use: {type: string}
                        metric: {type: string}
                        kind: {type: string}
                        better: {type: string, enum: [higher, lower]}
                        lift: {type: number}
                        se: {type: number}
        default: {$ref: "#/components/responses/Error"}
  /v1/metrics:
    get:
      operationId: listLibrary
      responses:
        "200":
          description: The latest version of each metric, by name
          content:
            application/json:
              schema: {type: object, required: [metrics], properties: {metrics: {type: array, items: {$ref: "#/components/schemas/LibraryMetric"}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/metrics/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}, {$ref: "#/components/parameters/IfMatch"}, {$ref: "#/components/parameters/Author"}]
    get:
      operationId: getLibraryMetric
      responses:
        "200": &libraryMetric {description: The metric. Its ETag is its version, content: {application/json: {schema: {$ref: "#/components/schemas/LibraryMetric"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putLibraryMetric
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LibraryMetric"}}}}
      responses: {"200": *libraryMetric, "201": *libraryMetric, default: {$ref: "#/components/responses/Error"}}
    delete:
      operationId: deleteLibraryMetric
      responses:
        "204": {description: It is removed. That is refused while an experiment that is not archived uses it}
        default: {$ref: "#/components/responses/Error"}
  /ofrep/v1/evaluate/flags/{key}:
    parameters: *keyed
    post:
      operationId: evaluateFlag
      summary: OpenFeature remote evaluation. It logs the exposure
      requestBody: {$ref: "#/components/requestBodies/Context"}
      responses:
        "200": {description: The flag, content: {application/json: {schema: {$ref: "#/components/schemas/Flag"}}}}
        "400": {$ref: "#/components/responses/FlagError"}
        "404": {$ref: "#/components/responses/FlagError"}
        default: {$ref: "#/components/responses/Error"}
  /ofrep/v1/evaluate/flags:
    post:
      operationId: evaluateFlags
      summary: OpenFeature bulk evaluation. It logs nothing
      parameters: [{$ref: "#/components/parameters/IfNoneMatch"}]
      requestBody: {$ref: "#/components/requestBodies/Context"}
      responses:
        "200":
          description: Every flag
          content: {application/json: {schema: {type: object, required: [flags], properties: {flags: {type: array, items: {$ref: "#/components/schemas/Flag"}}}}}}
        "304": {description: The context and the answers are unchanged}
        "400": {$ref: "#/components/responses/FlagError"}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: alive
      security: []
      responses: &health
        "200": {description: All is well, content: {application/json: {schema: {type: object, properties: {status: {type: string}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get: {operationId: ready, security: [], responses: *health}
  /metrics:
    get:
      operationId: getMetrics
      responses: {"200": {description: Prometheus metrics, content: {text/plain: {}}}, default: {$ref: "#/components/responses/Error"}}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      responses: {"200": {description: This document, content: {application/yaml: {}}}, default: {$ref: "#/components/responses/Error"}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "The role sdk decides and sends events. A viewer reads definitions, history and reports. An editor does both, and changes experiments. An admin also exports, imports and syncs"}
    pageToken: {type: apiKey, in: query, name: token, description: "Of the role browser, which asks for single decisions and sends outcomes and aliases, at a limited rate"}
    writeKey: {type: http, scheme: basic, description: The token as the user name}
  parameters:
    Key: {name: key, in: path, required: true, schema: {type: string}}
    IfMatch: {name: If-Match, in: header, description: The version that a change is based on, schema: {type: string}}
    IfNoneMatch: {name: If-None-Match, in: header, schema: {type: string}}
    Author: {name: Evenhand-Author, in: header, description: "The name to record in history, unless the caller is a named user", schema: {type: string}}
    Phase: {name: phase, in: query, description: "Left out, a list has every phase, and a date gives the latest phase that has it", schema: {type: integer}}
    Format: {name: format, in: query, schema: {type: string, enum: [json, text, markdown, csv, html, notebook], default: json}}
    Full: {name: full, in: query, description: "In text and Markdown, every metric and section", schema: {type: boolean, default: false}}
  requestBodies:
    Context:
      required: true
      content:
        application/json:
          schema: {type: object, properties: {context: {type: object, additionalProperties: true, properties: {targetingKey: {$ref: "#/components/schemas/Id"}}}}}
  responses:
    Experiment:
      description: The experiment. Its ETag is its version
      content: {application/json: {schema: {$ref: "#/components/schemas/Experiment"}}}
    Error:
      description: A refusal
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              code: {type: string, description: "The error's, on the routes of Segment's clients"}
              message: {type: string, description: "The error's, on the routes of Segment's clients"}
              error:
                type: object
                required: [code, message]
                properties: {code: {type: string}, message: {type: string}, field: {type: string}, index: {type: integer}}
    FlagError:
      description: A refusal in OFREP's shape
      content:
        application/json:
          schema: {type: object, required: [errorCode], properties: {key: {type: string}, errorCode: {type: string}, errorDetails: {type: string}}}

  schemas:
    Id: {description: "Text of up to 256 bytes, or an integer taken as its digits", oneOf: [{type: string}, {type: integer}]}
    Any: {nullable: true, description: Any JSON value}
    Attributes: {type: object, nullable: true, additionalProperties: true}
    Duration: {type: string, example: 7d}
    Time: {type: string, format: date-time}
    Past: {type: string, format: date-time, description: "When it happened, in an experiment that something else assigned"}
    ByVariant: {type: object, additionalProperties: {type: number}}
    Number: {type: number, nullable: true, description: Null where it is undefined}
    Interval: {type: array, nullable: true, minItems: 2, maxItems: 2, items: {type: number}}
    Curve: {type: array, items: {type: array, items: {type: number}}}
    Texts: {type: array, items: {type: string}}
    Teams: {type: array, description: "The variant that picked each item, or null", items: {type: string, nullable: true}}
    Status: {type: string, enum: [draft, running, paused, stopped, archived]}
    Question:
      type: object
      required: [experiment, unit]
      properties:
        experiment: {type: string}
        unit: {$ref: "#/components/schemas/Id"}
        attributes: {$ref: "#/components/schemas/Attributes"}
        log: {type: boolean, default: true}
    Decision:
      type: object
      required: [experiment, phase, variant, payload, enrolled, reason]
      properties: &decision
        experiment: {type: string}
        phase: {type: integer}
        period: {type: integer, description: "Numbers the weights that the phase had, from 1"}
        block: {type: integer, description: "Numbers a switchback's present block, from 1"}
        variant: {type: string}
        payload: {$ref: "#/components/schemas/Any"}
        threshold: {type: number}
        enrolled: {type: boolean}
        reason: {type: string, enum: [override, not_running, sticky, ineligible, holdout, rollout, no_cluster, outside_layer, outside_traffic, interleaved, dropped, assigned]}
        shadows:
          type: array
          description: The other variants to score for an enrolled unit, in a shadow test or where a metric has a trigger
          items:
            type: object
            required: [variant, payload]
            properties:
              variant: {type: string}
              payload: {$ref: "#/components/schemas/Any"}
              threshold: {type: number}
    Explanation:
      type: object
      required: [variant, reason, explanation]
      properties:
        <<: *decision
        explanation: {type: string}
        buckets: {type: object, additionalProperties: {type: integer}}
        clauses:
          type: array
          items: {type: object, properties: {text: {type: string}, result: {type: string}, saw: {$ref: "#/components/schemas/Attributes"}}}
    Flag:
      type: object
      required: [key, value, variant, reason]
      properties:
        key: {type: string}
        value: {$ref: "#/components/schemas/Any"}
        variant: {type: string}
        reason: {type: string, enum: [SPLIT, TARGETING_MATCH, STATIC]}
        metadata:
          type: object
          properties: {reason: {type: string}, enrolled: {type: boolean}, phase: {type: integer}, period: {type: integer}, block: {type: integer}, threshold: {type: number}}
    Event:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: [exposure, prediction, outcome, alias, profile, loss]}
        experiment: {type: string}
        name: {type: string}
        unit: {$ref: "#/components/schemas/Id"}
        variant: {type: string}
        phase: {type: integer}
        period: {type: integer, description: "In an exposure, that of its decision. Left out, it is the period at the event's time"}
        enrolled: {type: boolean}
        id: {$ref: "#/components/schemas/Id"}
        time: {$ref: "#/components/schemas/Time"}
        attributes: {$ref: "#/components/schemas/Attributes"}
        request: {$ref: "#/components/schemas/Id"}
        item: {$ref: "#/components/schemas/Id"}
        score: {type: number}
        class: {$ref: "#/components/schemas/Id"}
        items: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Id"}}
        teams: {$ref: "#/components/schemas/Teams"}
        cluster: {description: "In an exposure to a cluster or switchback design, the value of its attribute", oneOf: [{type: string}, {type: integer}]}
        positive: {type: boolean}
        shadow: {type: boolean}
        censored: {type: boolean}
        fallback: {type: boolean}
        no_amount: {type: boolean, description: "In an outcome, that its amount is not known"}
        date_only: {type: boolean, description: "That only the date of its time is known"}
        scores: {type: object, additionalProperties: {type: number}, description: "In a prediction, the probability of each class"}
        probability: {type: number, description: "In an outcome, the chance with which its request was chosen for a label"}
        alias: {$ref: "#/components/schemas/Id"}
        value: {oneOf: [{type: number}, {type: boolean}]}
        outcome: {type: string, description: "In a loss, the name of the outcomes that were dropped"}
        cause: {type: string, description: "In a loss, why"}
    Variants:
      type: array
      maxItems: 100
      items:
        type: object
        required: [key]
        properties:
          key: {type: string}
          weight: {type: number}
          payload: {$ref: "#/components/schemas/Any"}
          threshold: {type: number}
          offline: {type: object, additionalProperties: {type: number}}
    Snapshot:
      type: object
      required: [epoch, revision, experiments]
      properties:
        epoch: {type: string}
        revision: {type: integer}
        experiments:
          type: array
          items:
            type: object
            properties:
              <<: &deciding
                key: {type: string}
                status: {$ref: "#/components/schemas/Status"}
                phase: {type: integer}
                winner: {type: string}
                variants: {$ref: "#/components/schemas/Variants"}
                traffic: {type: number, minimum: 0, maximum: 1}
                eligibility: {type: string}
                layer: {type: object, required: [name, to], properties: {name: {type: string}, from: {type: number}, to: {type: number}}}
                holdout: {type: string}
                overrides: {type: object, additionalProperties: {type: string}}
                sticky: {type: boolean}
                design:
                  type: object
                  required: [kind]
                  properties:
                    kind: {type: string, enum: [shadow, cluster, switchback, interleaving, watch]}
                    margin: {type: number}
                    by: {type: string}
                    block: {$ref: "#/components/schemas/Duration"}
                    burn_in: {$ref: "#/components/schemas/Duration"}
                    outcome: {type: string}
                    window: {$ref: "#/components/schemas/Duration"}
                segments: {$ref: "#/components/schemas/Texts"}
              start: {$ref: "#/components/schemas/Time"}
              lists_shadows: {type: boolean, description: An enrolled unit's decision names the other variants}
              watched_share: {type: number, description: The share of the traffic buckets whose units are enrolled as they get the winner}
              period: {type: integer}
              ranges:
                type: array
                description: Once weights have changed. The buckets from the previous end up to this one go to the variant at the place arm
                items: {type: object, properties: {end: {type: integer}, arm: {type: integer}}}
              portable: {type: object, additionalProperties: true, description: "The entry as it is compiled, for SDKs that parse no rule. docs/architecture.md has its form"}
              requires: {type: array, description: A reader that lacks one of these features serves the control and logs nothing, items: {type: string}}
    Experiment:
      type: object
      description: The server adds status, version, phase, phases, winner, warning and moved, and ignores them in a PUT. Only tuning can do without variants
      properties:
        <<: *deciding
        description: {type: string}
        owner: {type: string}
        tags: {$ref: "#/components/schemas/Texts"}
        timezone: {type: string}
        auto_pause: {type: boolean}
        allocation: {type: string, enum: [thompson]}
        tuning:
          type: object
          required: [space]
          properties:
            space:
              type: object
              additionalProperties:
                type: object
                properties:
                  min: {type: number}
                  max: {type: number}
                  log: {type: boolean}
                  integer: {type: boolean}
                  choices: {type: array, items: {$ref: "#/components/schemas/Any"}}
            method: {type: string, enum: [grid, random, bayes]}
            arms: {type: integer}
            days: {type: integer}
            rounds: {type: integer}
            seed: {type: integer}
            auto: {type: boolean}
        outcome_delay: {$ref: "#/components/schemas/Duration"}
        model:
          type: object
          properties:
            task: {type: string, enum: [binary, multiclass, regression, ranking]}
            threshold: {type: number}
            max_fpr: {type: number}
            k: {type: array, items: {type: integer}}
            metrics: {$ref: "#/components/schemas/Texts"}
            segments: {$ref: "#/components/schemas/Texts"}
            amount: {type: string}
            costs: {type: object, required: [fp, fn], properties: {fp: {type: number}, fn: {type: number}, tp: {type: number}, tn: {type: number}}}
            classes: {$ref: "#/components/schemas/Texts"}
            judge: {type: string}
            label:
              type: object
              description: It needs an outcome or, in a ranking, gains
              properties:
                gains: {type: object, additionalProperties: {type: number}}
                outcome: {type: string}
                by: {type: string, enum: [request, unit]}
                window: {$ref: "#/components/schemas/Duration"}
                default: {type: number}
        metrics:
          type: array
          items:
            type: object
            description: It needs a name and a kind, unless it has use
            properties: &businessMetric
              name: {type: string}
              kind: {type: string, enum: [sum, count, conversion, mean, ratio, quantile]}
              where: {type: string}
              after: {$ref: "#/components/schemas/Duration"}
              given: {type: string}
              trigger: {type: string, enum: [disagreement]}
              judge: {type: string}
              use: {type: string, description: A metric of the library}
              use_version: {type: integer, description: The version that was copied. The server sets it}
              use_overrides: {type: string, description: "The fields that are not the library's, with commas. The server sets it"}
              outcome: {type: string}
              by: {type: string, enum: [request, unit]}
              window: {$ref: "#/components/schemas/Duration"}
              cuped: {type: string, description: "The length of the history to adjust for, such as 14d, or off. Left out, it is 91d wherever that helps"}
              cap: {type: number}
              numerator: {type: string}
              denominator: {type: string}
              quantile: {type: number}
              value: {type: string, description: The attribute that has an outcome's amount}
              better: {type: string, enum: [higher, lower], description: "Left out, it is taken as higher. A deciding metric for which that is ambiguous is refused"}
        decision:
          type: object
          properties:
            primary: {type: string}
            guardrails:
              type: array
              items: {type: object, required: [metric], properties: {metric: {type: string}, margin: {type: number}, absolute_margin: {type: number}}}
            alpha: {type: number}
            min_days: {type: integer}
            max_days: {type: integer}
            planned_units: {type: integer}
            method: {type: string, enum: [hybrid, sequential], description: "Left out, a phase that opens is hybrid, or sequential under tuning or thompson"}
            check_every: {$ref: "#/components/schemas/Duration"}
            max_treatments: {type: integer}
            prior_lift: {type: number}
        version: {type: integer}
        warning: {type: string, description: "In the reply to a change that may do more than was meant, such as giving up the final look; in a GET, of newer metrics in the library"}
        moved: {type: number, description: "In the reply to reweight, the share of enrolled units whose variant changes"}
        phases:
          type: array
          items:
            type: object
            properties:
              phase: {type: integer}
              start: {$ref: "#/components/schemas/Time"}
              end: {$ref: "#/components/schemas/Time"}
              ended_elsewhere: {type: boolean}
              watch: {type: object, description: Set where the phase watches a rollout, properties: {variant: {type: string}, share: {type: number}, margin: {type: number}}}
              adjusts_by_default: {type: boolean, description: Whether its metrics with no cuped have the default history}
              variants: {$ref: "#/components/schemas/Variants"}
              periods:
                type: array
                description: Absent until the first reweight. The last has the present weights
                items:
                  type: object
                  properties:
                    <<: &period {period: {type: integer}, start: {$ref: "#/components/schemas/Time"}, elsewhere: {type: boolean}}
                    weights: {$ref: "#/components/schemas/ByVariant"}
              pauses: {type: array, items: {type: object, properties: {start: {$ref: "#/components/schemas/Time"}, end: {$ref: "#/components/schemas/Time"}}}}
              method: {type: string, enum: [hybrid, sequential], description: "Absent, and so sequential, in a phase that the first release opened"}
              ramps: {type: array, items: {type: object, properties: {time: {$ref: "#/components/schemas/Time"}, traffic: {type: number}, sticky: {type: boolean}}}}
              changes: &changes {type: array, items: {type: object, properties: {time: {$ref: "#/components/schemas/Time"}, field: {type: string}}}}
              plan_changes: *changes
              definition: {type: object, additionalProperties: true, description: The definition that an earlier phase ended with}
              version: {type: integer}
    LibraryMetric:
      type: object
      description: The server adds version, time, author and earlier, and ignores them in a PUT
      properties:
        <<: &libraryVersion {<<: *businessMetric, version: {type: integer}, time: {$ref: "#/components/schemas/Time"}, author: {type: string}}
        earlier: {type: array, items: {type: object, properties: *libraryVersion}}
        applied: {type: object, description: The metric as assign apply last found it in a file, properties: *businessMetric}
    ImportSummary:
      type: object
      properties:
        type: {type: string}
        rows: {type: integer}
        imported: {type: integer}
        already_stored: {type: integer}
        differing: {type: integer, description: Those among already_stored whose values are not the stored ones}
        replaced: {type: integer}
        repeated_id: {type: integer}
        no_value: {type: integer}
        not_enrolled: {type: integer}
        unmatched: {type: integer}
        no_unit: {type: integer}
        erased: {type: integer}
        batch: {type: string, description: For analyzer retract}
        first: {$ref: "#/components/schemas/Time"}
        last: {$ref: "#/components/schemas/Time"}
        out_of_date: {type: string, description: "In the latest stored report of a phase, what has been done to the experiment since"}
        notes: {$ref: "#/components/schemas/Texts"}
        warnings: {$ref: "#/components/schemas/Texts"}
    Version:
      type: object
      properties:
        version: {type: integer}
        time: {$ref: "#/components/schemas/Time"}
        author: {type: string}
        action: {type: string}
        reason: {type: string, description: Why the daily job made the change}
        changes:
          type: array
          items: {type: object, properties: {field: {type: string}, from: {$ref: "#/components/schemas/Any"}, to: {$ref: "#/components/schemas/Any"}}}
        experiment: {$ref: "#/components/schemas/Experiment"}
    ReportSummary:
      type: object
      properties:
        date: {type: string}
        as_of: {$ref: "#/components/schemas/Time"}
        phase: {type: integer}
        units: {type: integer}
        verdict: {$ref: "#/components/schemas/Verdict"}
    Report:
      type: object
      required: [format, experiment, version, phase, as_of, control, variants, health, metrics, verdict]
      properties:
        format: {type: integer}
        experiment: {type: string}
        description: {type: string}
        version: {type: integer}
        phase: {type: integer}
        as_of: {$ref: "#/components/schemas/Time"}
        date: {type: string, description: "The last day covered, in the experiment's time zone"}
        control: {type: string}
        task: {type: string}
        asked: {type: array, items: {type: string}, description: The model metrics that were asked for by name}
        alpha: {type: number}
        method: {type: string, enum: [hybrid, sequential, single_look, watch]}
        sequential: {type: boolean, description: The intervals of metrics are read as a sequence}
        paired: {type: boolean, description: Every variant was measured on the same rows}
        days: {type: number, description: Running days whose windows have closed}
        notes: {$ref: "#/components/schemas/Texts"}
        variants:
          type: array
          items:
            type: object
            properties:
              key: {type: string}
              units: {type: integer}
              predictions: {type: integer}
              labelled: {type: integer}
              pending: {type: integer, description: Further predictions whose label window is still open}
              censored: {type: integer}
              late: {type: integer, description: Predictions whose only labels lie outside the label window}
              states:
                type: object
                description: Each served prediction under one state. The counts beside it may overlap
                properties: {labelled: {type: integer}, pending: {type: integer}, late: {type: integer}, censored: {type: integer}, unlabelled: {type: integer}}
              linked: {type: integer, description: Units with a second id}
              clusters: {type: integer, description: "Or a switchback's blocks"}
              left_out: {type: integer, description: "Further units that entered it, but that a change of weights took from it"}
              added: {type: string, description: A date within the phase}
              dropped: {type: string, description: A date within the phase}
        periods:
          type: array
          description: Absent while the weights have not changed
          items: {type: object, properties: {<<: *period, shares: {$ref: "#/components/schemas/ByVariant"}, units: {$ref: "#/components/schemas/ByVariant"}}}
        design:
          type: object
          description: Absent where units were randomised one by one
          properties:
            kind: {type: string}
            by: {type: string}
            clusters: {type: array, items: {type: object, properties: {key: {type: string}, variant: {type: string}, units: {type: integer}, value: {type: number}}}}
            unlisted: {type: integer, description: "Further clusters, or regions"}
            schedule:
              type: object
              properties:
                start: {$ref: "#/components/schemas/Time"}
                first: {type: integer, description: The number of the block that begins at start}
                block_seconds: {type: number}
                burn_in_seconds: {type: number}
                regions:
                  type: array
                  items:
                    type: object
                    properties:
                      key: {type: string}
                      variants: {type: array, description: "For each block, a place in the report's variants, or -1 if it does not count", items: {type: integer}}
            draft:
              type: object
              properties:
                lists: {type: integer}
                pending: {type: integer}
                fallbacks: {type: integer}
                went_first: {$ref: "#/components/schemas/ByVariant"}
                credit: {$ref: "#/components/schemas/ByVariant"}
        disagreement:
          type: object
          description: Absent unless every variant's model has answered some requests
          properties:
            requests: {type: integer}
            of_requests: {type: number, description: The share of them on which the models disagreed}
            of_units: {type: number, description: The share of units with such a request. Absent for a sample of requests}
        ownership:
          type: object
          description: Absent where every outcome named its own unit
          properties:
            through_links: {type: integer}
            linked_ids: {type: integer}
            shared_ids: {type: integer, description: Linked ids that belong to several exposed units}
            no_prediction: {type: integer, description: Outcomes with no unit whose request has no prediction}
            several_units: {type: integer, description: Outcomes with no unit whose request has predictions for several}
        thompson:
          type: object
          properties: {chance_of_best: {$ref: "#/components/schemas/ByVariant"}, next_shares: {$ref: "#/components/schemas/ByVariant"}, reason: {type: string}}
        health: {type: array, items: {$ref: "#/components/schemas/Check"}}
        losses:
          type: array
          description: Events that are known or suspected to be lost
          items:
            type: object
            properties:
              id: {type: string}
              check: {type: string, description: The check that suspects the loss. A known one has none}
              events: {type: integer}
              unknown_size: {type: boolean}
              from: {$ref: "#/components/schemas/Time"}
              until: {$ref: "#/components/schemas/Time"}
              message: {type: string}
              vanished: {type: boolean, description: They were once in ClickHouse}
              accepted: {type: boolean}
        sources:
          type: array
          description: Those that it read events from, or should have
          items: {type: object, properties: {name: {type: string}, synced: {$ref: "#/components/schemas/Time"}, stale: {type: boolean}}}
        inputs:
          type: object
          description: What it was made from. The daily job sets these against the present ones, and their fields may change
          additionalProperties: true
        metrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
        verdict: {$ref: "#/components/schemas/Verdict"}
        final_look:
          type: object
          description: Under the hybrid method. Once it is taken, it holds the primary and the guardrails as of then
          properties:
            status: {type: string, enum: [ahead, taken, forfeited]}
            date: {type: string}
            as_of: {$ref: "#/components/schemas/Time"}
            reason: {type: string, description: What forfeited it}
            metrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
            views: {$ref: "#/components/schemas/Views"}
        views: {$ref: "#/components/schemas/Views"}
        weeks:
          type: array
          description: The primary within each week, for a model metric, a switchback or a file
          items: {type: object, properties: {start: {type: string}, metric: {$ref: "#/components/schemas/Metric"}}}
        ages:
          type: array
          description: A business primary by days since exposure, each over the units that are that old
          items:
            type: object
            properties:
              from: {type: integer}
              through: {type: integer, description: "Left out in the last, which has no end"}
              metric: {$ref: "#/components/schemas/Metric"}
        by: {type: array, items: {type: string}, description: "What the report was asked to be broken down by. Its segments are then those"}
        errors: &errors
          type: object
          description: By variant, how its labelled predictions went wrong
          additionalProperties:
            type: object
            properties:
              labelled: {type: integer}
              counts:
                type: array
                items:
                  type: object
                  properties:
                    kind: {type: string, enum: [miss, false_alarm, wrong_class, too_low, too_high, no_hit]}
                    count: {type: integer}
              changes:
                type: object
                description: Of the requests that the control answered too, those that this variant answered better, and worse
                properties: {requests: {type: integer}, mended: {type: integer}, broke: {type: integer}}
        segments:
          type: array
          items:
            type: object
            properties:
              errors: *errors
              range: {type: object, description: Of a quartile, properties: {above: {type: number}, up_to: {type: number}}}
              attribute: {type: string}
              value: {type: string}
              other: {type: boolean}
              of_predictions: {type: boolean, description: "The attribute is a request's, and units counts those with a labelled prediction in it"}
              units: {type: object, additionalProperties: {type: integer}}
              sample_ratio: {$ref: "#/components/schemas/Check"}
              metrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
        models: {type: object, additionalProperties: {$ref: "#/components/schemas/Model"}}
        tuning:
          type: object
          properties:
            metric: {type: string}
            rounds: {type: integer}
            round: {type: integer}
            last: {type: boolean}
            next:
              type: array
              items: {type: object, properties: &candidate {variant: {type: string}, params: {$ref: "#/components/schemas/Attributes"}}}
            trials:
              type: array
              items: &trial
                type: object
                properties:
                  <<: *candidate
                  invalid: {type: boolean}
                  round: {type: integer}
                  diff: {$ref: "#/components/schemas/Number"}
                  se: {$ref: "#/components/schemas/Number"}
                  broken: {$ref: "#/components/schemas/Texts"}
            best: *trial
            control_is_best: {type: boolean}
        watch:
          type: object
          description: The last closed week of a watch against its baseline
          properties:
            share: {type: number}
            metrics:
              type: array
              items:
                type: object
                properties:
                  name: {type: string}
                  role: {type: string, enum: [primary, guardrail]}
                  better: {type: string, enum: [higher, lower]}
                  meaning: {type: string, description: "It changes with the metric's definition, which then gets a new baseline"}
                  state: {type: string, enum: [steady, degraded, continue]}
                  baseline: &level
                    type: object
                    properties:
                      <<: &dates {from: {type: string}, through: {type: string}, provisional: {type: boolean}}
                      value: {$ref: "#/components/schemas/Number"}
                      ci: {$ref: "#/components/schemas/Interval"}
                      units: {type: integer}
                      rows: {type: integer}
                      events: {type: integer}
                      prevalence: {type: number}
                      undecided: {type: string}
                  week: *level
                  diff: {$ref: "#/components/schemas/Number"}
                  ci: {$ref: "#/components/schemas/Interval"}
                  margin: {$ref: "#/components/schemas/Number"}
                  days:
                    type: array
                    description: The week that ended on each of the last 91 dates
                    items: {type: object, properties: {through: {type: string}, value: {$ref: "#/components/schemas/Number"}, ci: {$ref: "#/components/schemas/Interval"}}}
            answers:
              type: object
              properties:
                edges: {type: array, items: {type: number}}
                classes: {$ref: "#/components/schemas/Texts"}
                baseline: &answerCounts {type: object, properties: {<<: *dates, counts: {type: array, items: {type: integer}}}}
                week: *answerCounts
                kl: {type: number}
                kl_reverse: {type: number}
                psi: {type: number}
                chance_psi: {type: number}
        daily:
          type: object
          description: The primary's difference in each of the phase's stored reports
          properties:
            metric: {type: string}
            days:
              type: array
              items: {type: object, properties: {date: {type: string}, comparisons: {type: object, additionalProperties: {$ref: "#/components/schemas/Difference"}}}}
        drift:
          type: object
          properties:
            variants: {type: object, additionalProperties: {$ref: "#/components/schemas/Divergence"}}
            days: {type: object, additionalProperties: {type: array, items: {$ref: "#/components/schemas/Divergence"}}}
            edges: {type: array, items: {type: number}}
            histograms: {type: object, additionalProperties: {type: array, items: {type: number}}}
    Views:
      type: array
      description: Metrics measured a second way, which the verdict reads too
      items:
        type: object
        properties:
          name: {type: string, description: "One of the views in docs/checks.md, such as served_time"}
          title: {type: string, description: For people. The reports of earlier releases have none}
          partial: {type: boolean}
          note: {type: string}
          metrics: {type: array, items: {$ref: "#/components/schemas/Metric"}}
    Check:
      type: object
      required: [check, status, message]
      properties:
        check: {type: string}
        question:
          type: string
          enum: [split, variants, rows, views, events, left_out, outliers]
          description: Left out in a segment's check, and in the reports of earlier releases
        status: {type: string, enum: [ok, warn, fail]}
        withholds: {type: array, items: {type: string}, description: The metrics that a warning keeps from deciding}
        note: {type: boolean, description: "The check is ok, and its message is among the report's notes"}
        p: {type: number}
        count: {type: integer}
        message: {type: string}
    Source:
      type: object
      required: [name, kind, type, stale]
      properties:
        name: {type: string}
        kind: {type: string, enum: [postgres, mysql, clickhouse, files]}
        type: {type: string}
        of: {type: string, description: The experiment or outcome of all its rows}
        stale: {type: boolean}
        why: {type: string}
        synced: {$ref: "#/components/schemas/Time"}
        seconds: {type: number}
        rows: {type: integer}
        warnings: {$ref: "#/components/schemas/Texts"}
        error: {type: string, description: Set if the last sync failed}
        sharp_drop: {type: boolean}
    SyncSummary:
      type: object
      properties:
        source: {type: string}
        type: {type: string}
        dry_run: {type: boolean}
        read: {type: integer, description: "The events that were read. Under a look-back, only those from since on"}
        events: {type: integer, description: The events that reports now have}
        since: {$ref: "#/components/schemas/Time"}
        first: {$ref: "#/components/schemas/Time"}
        last: {$ref: "#/components/schemas/Time"}
        left_out: {type: object, description: Rows by a phrase that says why, additionalProperties: {type: integer}}
        units: {$ref: "#/components/schemas/Match"}
        requests: {$ref: "#/components/schemas/Match"}
        first_events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        notes: {$ref: "#/components/schemas/Texts"}
        warnings: {$ref: "#/components/schemas/Texts"}
    Match:
      type: object
      description: How many units have an exposure, or requests a prediction. When none has, own and exposed are an id from each side
      properties: {tried: {type: integer}, found: {type: integer}, sampled: {type: boolean}, own: {type: string}, exposed: {type: string}}
    Verdict:
      type: object
      required: [decision, reason]
      properties:
        decision: {type: string, enum: [invalid, none, rollback, ship, prefer, inconclusive, continue, steady, degraded]}
        signs: {type: array, description: What a watch announces beside its decision, items: {type: string, enum: [drift, no_exposures, unjudged, new_baseline]}}
        variant: {type: string}
        reason: {type: string}
        settings: {type: string, description: The parameters of a variant that a search found}
        held:
          type: boolean
          description: A check withholds a deciding metric, so nothing ships, and only a firm drop is acted on
        held_by: {type: array, items: {type: string}, description: The names of those checks}
        alarm:
          type: object
          description: Grave harm on a metric that cannot decide yet. It may be only a delay, so it rolls nothing back
          required: [variant, metric]
          properties: {variant: {type: string}, metric: {type: string}}
        harmed:
          type: array
          description: The groups in which a treatment is worse on the primary, or breaks a guardrail. They change no decision
          items:
            type: object
            required: [variant, metric, attribute, value]
            properties:
              variant: {type: string}
              metric: {type: string}
              attribute: {type: string}
              value: {type: string}
              reason: {type: string}
              rule: {type: string, description: "For a group of units, the condition of eligibility that leaves it out"}
        decided_by: {type: string, enum: [sequence, final_look, single_look]}
        arms:
          type: object
          description: By treatment, unless the decision is invalid or none
          additionalProperties: {type: object, properties: {decision: {type: string, enum: [ship, prefer, continue, drop, inconclusive]}, reason: {type: string}, firm: {type: boolean}, unserved: {type: boolean}}}
        broken: {type: object, description: Broken guardrails by treatment, additionalProperties: {$ref: "#/components/schemas/Texts"}}
    Metric:
      type: object
      required: [name, better, values, comparisons]
      properties:
        name: {type: string}
        better: {type: string, enum: [higher, lower]}
        kind: {type: string}
        role: {type: string, enum: [primary, guardrail]}
        trigger: {type: string, enum: [disagreement]}
        neutral: {type: boolean}
        by_first_request: {type: boolean, description: "In a segment of predictions, the metric has the units whose first request lies in it"}
        cap: {type: number}
        values:
          type: object
          additionalProperties:
            type: object
            properties:
              value: {$ref: "#/components/schemas/Number"}
              se: {$ref: "#/components/schemas/Number"}
              units: {type: integer}
              adjusted: {$ref: "#/components/schemas/Number"}
              offline: {type: number}
              ci: {$ref: "#/components/schemas/Interval"}
              operating_point:
                type: object
                properties:
                  threshold: {type: number}
                  fpr: {$ref: "#/components/schemas/Number"}
                  recall: {$ref: "#/components/schemas/Number"}
                  precision: {$ref: "#/components/schemas/Number"}
                  flagged: {$ref: "#/components/schemas/Number"}
              judge:
                type: object
                properties:
                  raw: {$ref: "#/components/schemas/Number"}
                  labels: {$ref: "#/components/schemas/Number"}
                  labels_se: {$ref: "#/components/schemas/Number"}
                  trust: {$ref: "#/components/schemas/Number"}
                  label_factor: {$ref: "#/components/schemas/Number"}
              note: {type: string}
        comparisons:
          type: object
          additionalProperties:
            type: object
            properties:
              <<: &difference
                diff: {$ref: "#/components/schemas/Number"}
                se: {$ref: "#/components/schemas/Number"}
                ci: {$ref: "#/components/schemas/Interval"}
                p: {$ref: "#/components/schemas/Number"}
                lift: {$ref: "#/components/schemas/Number"}
                lift_ci: {$ref: "#/components/schemas/Interval"}
                sequential: {type: object, nullable: true, properties: &reading {ci: {$ref: "#/components/schemas/Interval"}, p: {$ref: "#/components/schemas/Number"}}}
                deciding: {type: object, description: The interval that the verdict goes by, properties: *reading}
                note: {type: string}
              control_value: {type: number, nullable: true, description: "The control's value in this comparison, where periods or weights make it differ from that in values"}
              control_units: {type: integer}
              cap: {type: number}
              p_adjusted: {type: number}
              signal: {type: string, enum: [better, worse]}
              paired: {$ref: "#/components/schemas/Difference"}
              uncapped: {$ref: "#/components/schemas/Difference"}
              overall: {$ref: "#/components/schemas/Difference"}
              unadjusted: {$ref: "#/components/schemas/Difference"}
              guardrail:
                type: object
                properties:
                  margin: {$ref: "#/components/schemas/Number"}
                  relative_margin: {type: number}
                  state: {type: string, enum: [holds, open, broken]}
              bayes:
                type: object
                description: The verdict does not read it
                properties:
                  chance_to_beat: {type: number}
                  expected_loss: {type: number}
                  lift: {type: number}
                  lift_ci: {$ref: "#/components/schemas/Interval"}
                  prior: {type: object, properties: {experiments: {type: integer}, scale: {type: number}}}
              yearly: {type: object, properties: {value: {type: number}, ci: {$ref: "#/components/schemas/Interval"}}}
    Difference: {type: object, properties: *difference}
    Divergence:
      type: object
      properties: {date: {type: string}, predictions: {type: integer}, kl: {type: number}, kl_reverse: {type: number}, psi: {type: number}, chance_psi: {type: number}}
    Rates:
      type: object
      properties: &rates
        precision: {$ref: "#/components/schemas/Number"}
        recall: {$ref: "#/components/schemas/Number"}
        f1: {$ref: "#/components/schemas/Number"}
        fpr: {$ref: "#/components/schemas/Number"}
    Model:
      type: object
      properties:
        roc: {$ref: "#/components/schemas/Curve"}
        precision_recall: {$ref: "#/components/schemas/Curve"}
        calibration: {type: array, items: {type: object, properties: {score: {type: number}, positive: {type: number}, predictions: {type: integer}}}}
        confusion:
          type: object
          properties: {classes: {$ref: "#/components/schemas/Texts"}, counts: {type: array, items: {type: array, items: {type: integer}}}}
        classes:
          type: array
          items: {type: object, properties: {<<: *rates, class: {type: string}, labelled: {type: integer}, predicted: {type: integer}}}
        thresholds:
          type: array
          items:
            type: object
            properties:
              goal: {type: string, enum: [best_f1, recall_at_fpr]}
              max_fpr: {type: number}
              threshold: {$ref: "#/components/schemas/Number"}
              fitted: {$ref: "#/components/schemas/Rates"}
              cross_validated: {$ref: "#/components/schemas/Rates"}
