info:
  description: Train decision trees and forests, and predict with any of their pruned subtrees. The examples use the model
    `penguins`, which the example of training makes, as does `cart serve --demo`. A table that is sent as the body may have
    any Content-Type but JSON's, since a file is known by its content.
  title: cart-service
  version: '1'
security:
- key: []
paths:
  /api/v1/models:
    get:
      tags:
      - models
      operationId: list_models
      summary: List the models that are in use, by name.
      parameters:
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: archived
        description: Also list the models that have only archived versions.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}:
    get:
      tags:
      - models
      operationId: get_model
      summary: Show a model and where its aliases point.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/compare:
    post:
      tags:
      - models
      operationId: compare
      summary: Compare two subtrees.
      description: 'Shows the differences in settings, features, size and scores, and which decisions flip on the given rows,

        or else on the candidate''s training data, or failing that the baseline''s.'
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ComparisonRequest'
            example:
              baseline:
                ref: production
              candidate:
                ref: latest
                rule: cv_1se
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/ComparisonRequestForm'
            encoding:
              missing:
                style: form
                explode: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions:
    get:
      tags:
      - versions
      operationId: list_versions
      summary: List a model's versions, newest first.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
    post:
      tags:
      - jobs
      operationId: train
      summary: Train a version.
      description: Creates the model on first use. Its first version gets the alias `production` if the caller may promote.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: wait
        description: Seconds to wait for the job to end.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 3600.0
          example: 60
        required: false
      - in: header
        name: Idempotency-Key
        description: 'Makes a retry safe: the same key and request give the same job.'
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TrainingRequest'
            example:
              target: species
              min_samples_leaf: 1
              cv_folds: 3
              rows:
              - species: Adelie
                island: Torgersen
                bill_length_mm: 39.1
                bill_depth_mm: 18.7
                flipper_length_mm: 181
                body_mass_g: 3750
                sex: male
              - species: Adelie
                island: Torgersen
                bill_length_mm: 39.5
                bill_depth_mm: 17.4
                flipper_length_mm: 186
                body_mass_g: 3800
                sex: female
              - species: Adelie
                island: Torgersen
                bill_length_mm: 40.3
                bill_depth_mm: 18.0
                flipper_length_mm: 195
                body_mass_g: 3250
                sex: female
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 46.1
                bill_depth_mm: 13.2
                flipper_length_mm: 211
                body_mass_g: 4500
                sex: female
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 50.0
                bill_depth_mm: 16.3
                flipper_length_mm: 230
                body_mass_g: 5700
                sex: male
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 48.7
                bill_depth_mm: 14.1
                flipper_length_mm: 210
                body_mass_g: 4450
                sex: female
              - species: Chinstrap
                island: Dream
                bill_length_mm: 46.5
                bill_depth_mm: 17.9
                flipper_length_mm: 192
                body_mass_g: 3500
                sex: female
              - species: Chinstrap
                island: Dream
                bill_length_mm: 50.0
                bill_depth_mm: 19.5
                flipper_length_mm: 196
                body_mass_g: 3900
                sex: male
              - species: Chinstrap
                island: Dream
                bill_length_mm: 51.3
                bill_depth_mm: 19.2
                flipper_length_mm: 193
                body_mass_g: 3650
                sex: male
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TrainingRequestForm'
            encoding:
              missing:
                style: form
                explode: true
              features:
                style: form
                explode: true
              ignore:
                style: form
                explode: true
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '202':
          description: Accepted, and not done yet.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/models/{name}/versions/{ref}:
    get:
      tags:
      - versions
      operationId: get_version
      summary: Show a version.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/steps:
    get:
      tags:
      - versions
      operationId: list_steps
      summary: List the pruning sequence, with each step's alpha interval and scores.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 1000
          minimum: 0
          maximum: 1000000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: tree
        description: List this forest member's own sequence.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sequence'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/tree:
    get:
      tags:
      - versions
      operationId: get_tree
      summary: Show a subtree's nodes as a flat list, parents first.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      - in: query
        name: threshold
        description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
          threshold holds, if it pins one; null sets that aside.
        schema:
          type:
          - number
          - 'null'
          minimum: 0
          maximum: 1
        required: false
      - in: query
        name: tree
        description: The forest's member.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: root
        description: The node to start from.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: max_depth
        description: How many levels to show below it; all by default.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tree'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/importances:
    get:
      tags:
      - versions
      operationId: get_importances
      summary: Show how much each feature matters to a subtree.
      description: '`surrogate_use` is the share of the impurity removed for which a feature routed rows in another''s place.
        It is null

        for a surrogate in a version that did not record it.'
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      - in: query
        name: method
        description: '`permutation` shuffles each column among a forest''s out-of-bag rows.'
        schema:
          type: string
          default: impurity
          enum:
          - impurity
          - permutation
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Importances'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/archive:
    post:
      tags:
      - versions
      operationId: archive_version
      summary: Retire a version.
      description: It keeps its record and its number, and no longer predicts. Refused while an alias points at it.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '2'
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OptionalReason'
            example:
              reason: It was only a trial.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/versions/{ref}/purge:
    post:
      tags:
      - versions
      operationId: purge_version
      summary: Delete an archived version's artifact, for good.
      description: Its record, its steps and its number stay. It no longer explains or exports.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '2'
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OptionalReason'
            example:
              reason: It will not be needed again.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/versions/{ref}/predict:
    post:
      tags:
      - predictions
      operationId: predict
      summary: Predict with a subtree of a version.
      description: The answer is JSON, or CSV or Arrow by `Accept`.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: route
        description: While the alias has a challenger, requests with the same text take the same side.
        schema:
          type: string
        required: false
      - in: query
        name: encoding
        description: The file's text encoding.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: delimiter
        description: What separates the cells of a line.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: sheet
        description: The name of the workbook's sheet; the first by default.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: header
        description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
        schema:
          type:
          - string
          - integer
          - 'null'
        required: false
      - in: query
        name: decimal
        description: 'The decimal mark: a point or a comma.'
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: date_order
        description: Whether the day or the month comes first.
        schema:
          type:
          - string
          - 'null'
          enum:
          - dmy
          - mdy
          - null
        required: false
      - in: query
        name: missing
        description: More marks that mean a missing value.
        schema:
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        required: false
      - in: query
        name: letter_case
        description: Whether levels that differ only in case are one.
        schema:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
        required: false
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      - in: query
        name: threshold
        description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
          threshold holds, if it pins one; null sets that aside.
        schema:
          type:
          - number
          - 'null'
          minimum: 0
          maximum: 1
        required: false
      - in: query
        name: strict
        description: Refuse rows that would get a warning.
        schema:
          type: boolean
          default: false
        required: false
      - in: query
        name: id
        description: A column to echo beside each row's answer.
        schema:
          type: string
        required: false
      - in: query
        name: alias
        description: 'With a version''s number: the alias that led to it. While it still does, the answer is the alias''s.'
        schema:
          type: string
        required: false
      - in: query
        name: side
        description: 'With `alias`: the side that led to the version.'
        schema:
          type: string
          enum:
          - champion
          - challenger
        required: false
      - in: query
        name: nodes
        description: Also give the id of each row's leaf, in a single tree.
        schema:
          type: boolean
          default: false
        required: false
      - in: header
        name: Idempotency-Key
        description: 'Where answers are recorded: a retry gets the first answer, and is recorded once.'
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictionRequest'
            example:
              rows:
              - ring: N31
                island: Biscoe
                bill_length_mm: 46.1
                bill_depth_mm: 13.2
                flipper_length_mm: 211
                body_mass_g: 4500
                sex: female
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/PredictionRequestForm'
            encoding:
              missing:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Prediction'
            text/csv:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - predict
  /api/v1/models/{name}/predict:
    post:
      tags:
      - predictions
      operationId: predict_in_production
      summary: Predict with the alias `production`.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: route
        description: While the alias has a challenger, requests with the same text take the same side.
        schema:
          type: string
        required: false
      - in: query
        name: encoding
        description: The file's text encoding.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: delimiter
        description: What separates the cells of a line.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: sheet
        description: The name of the workbook's sheet; the first by default.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: header
        description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
        schema:
          type:
          - string
          - integer
          - 'null'
        required: false
      - in: query
        name: decimal
        description: 'The decimal mark: a point or a comma.'
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: date_order
        description: Whether the day or the month comes first.
        schema:
          type:
          - string
          - 'null'
          enum:
          - dmy
          - mdy
          - null
        required: false
      - in: query
        name: missing
        description: More marks that mean a missing value.
        schema:
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        required: false
      - in: query
        name: letter_case
        description: Whether levels that differ only in case are one.
        schema:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
        required: false
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      - in: query
        name: threshold
        description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
          threshold holds, if it pins one; null sets that aside.
        schema:
          type:
          - number
          - 'null'
          minimum: 0
          maximum: 1
        required: false
      - in: query
        name: strict
        description: Refuse rows that would get a warning.
        schema:
          type: boolean
          default: false
        required: false
      - in: query
        name: id
        description: A column to echo beside each row's answer.
        schema:
          type: string
        required: false
      - in: query
        name: alias
        description: 'With a version''s number: the alias that led to it. While it still does, the answer is the alias''s.'
        schema:
          type: string
        required: false
      - in: query
        name: side
        description: 'With `alias`: the side that led to the version.'
        schema:
          type: string
          enum:
          - champion
          - challenger
        required: false
      - in: query
        name: nodes
        description: Also give the id of each row's leaf, in a single tree.
        schema:
          type: boolean
          default: false
        required: false
      - in: header
        name: Idempotency-Key
        description: 'Where answers are recorded: a retry gets the first answer, and is recorded once.'
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictionRequest'
            example:
              rows:
              - ring: N31
                island: Biscoe
                bill_length_mm: 46.1
                bill_depth_mm: 13.2
                flipper_length_mm: 211
                body_mass_g: 4500
                sex: female
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/PredictionRequestForm'
            encoding:
              missing:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Prediction'
            text/csv:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - predict
  /api/v1/models/{name}/versions/{ref}/explain:
    post:
      tags:
      - predictions
      operationId: explain
      summary: 'Say why each row gets its answer: its path, each feature''s contribution, and the reasons.'
      description: 'The answer is JSON, or by `Accept` CSV or Arrow, which have no paths and so take far more rows.

        An archived version still explains, so that an answer that it once gave can be accounted for.'
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: route
        description: While the alias has a challenger, requests with the same text take the same side.
        schema:
          type: string
        required: false
      - in: query
        name: encoding
        description: The file's text encoding.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: delimiter
        description: What separates the cells of a line.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: sheet
        description: The name of the workbook's sheet; the first by default.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: header
        description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
        schema:
          type:
          - string
          - integer
          - 'null'
        required: false
      - in: query
        name: decimal
        description: 'The decimal mark: a point or a comma.'
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: date_order
        description: Whether the day or the month comes first.
        schema:
          type:
          - string
          - 'null'
          enum:
          - dmy
          - mdy
          - null
        required: false
      - in: query
        name: missing
        description: More marks that mean a missing value.
        schema:
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        required: false
      - in: query
        name: letter_case
        description: Whether levels that differ only in case are one.
        schema:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
        required: false
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      - in: query
        name: threshold
        description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
          threshold holds, if it pins one; null sets that aside.
        schema:
          type:
          - number
          - 'null'
          minimum: 0
          maximum: 1
        required: false
      - in: query
        name: strict
        description: Refuse rows that would get a warning.
        schema:
          type: boolean
          default: false
        required: false
      - in: query
        name: id
        description: A column to echo beside each row's answer.
        schema:
          type: string
        required: false
      - in: query
        name: alias
        description: 'With a version''s number: the alias that led to it. While it still does, the answer is the alias''s.'
        schema:
          type: string
        required: false
      - in: query
        name: side
        description: 'With `alias`: the side that led to the version.'
        schema:
          type: string
          enum:
          - champion
          - challenger
        required: false
      - in: query
        name: method
        description: '`path` credits each move on the row''s path to its column, and `shap` gives exact SHAP values.'
        schema:
          type: string
          default: path
          enum:
          - path
          - shap
        required: false
      - in: query
        name: class
        description: The class whose probability to explain; by default each row's predicted one.
        schema:
          type: string
        required: false
      - in: query
        name: tree
        description: The member of a forest whose path to show.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483647
        required: false
      - in: header
        name: Idempotency-Key
        description: 'Where answers are recorded: a retry gets the first answer, and is recorded once.'
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictionRequest'
            example:
              rows:
              - ring: N31
                island: Biscoe
                bill_length_mm: 46.1
                bill_depth_mm: 13.2
                flipper_length_mm: 211
                body_mass_g: 4500
                sex: female
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/PredictionRequestForm'
            encoding:
              missing:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Explanations'
            text/csv:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - predict
  /api/v1/models/{name}/versions/{ref}/evaluate:
    post:
      tags:
      - predictions
      operationId: evaluate
      summary: Score every step on labelled rows, and the chosen one in detail.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: encoding
        description: The file's text encoding.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: delimiter
        description: What separates the cells of a line.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: sheet
        description: The name of the workbook's sheet; the first by default.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: header
        description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
        schema:
          type:
          - string
          - integer
          - 'null'
        required: false
      - in: query
        name: decimal
        description: 'The decimal mark: a point or a comma.'
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: date_order
        description: Whether the day or the month comes first.
        schema:
          type:
          - string
          - 'null'
          enum:
          - dmy
          - mdy
          - null
        required: false
      - in: query
        name: missing
        description: More marks that mean a missing value.
        schema:
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        required: false
      - in: query
        name: letter_case
        description: Whether levels that differ only in case are one.
        schema:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
        required: false
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      - in: query
        name: threshold
        description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
          threshold holds, if it pins one; null sets that aside.
        schema:
          type:
          - number
          - 'null'
          minimum: 0
          maximum: 1
        required: false
      - in: query
        name: strict
        description: Refuse rows that would get a warning.
        schema:
          type: boolean
          default: false
        required: false
      - in: query
        name: by
        description: Also give the figures for each value of this column, or for each month of a date.
        schema:
          type: string
        required: false
      - in: query
        name: save
        description: Keep the evaluation. This needs the role `train`.
        schema:
          type: boolean
          default: false
          example: true
        required: false
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EvaluationRequest'
            example:
              rows:
              - species: Adelie
                island: Torgersen
                bill_length_mm: 39.1
                bill_depth_mm: 18.7
                flipper_length_mm: 181
                body_mass_g: 3750
                sex: male
              - species: Adelie
                island: Torgersen
                bill_length_mm: 39.5
                bill_depth_mm: 17.4
                flipper_length_mm: 186
                body_mass_g: 3800
                sex: female
              - species: Adelie
                island: Torgersen
                bill_length_mm: 40.3
                bill_depth_mm: 18.0
                flipper_length_mm: 195
                body_mass_g: 3250
                sex: female
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 46.1
                bill_depth_mm: 13.2
                flipper_length_mm: 211
                body_mass_g: 4500
                sex: female
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 50.0
                bill_depth_mm: 16.3
                flipper_length_mm: 230
                body_mass_g: 5700
                sex: male
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 48.7
                bill_depth_mm: 14.1
                flipper_length_mm: 210
                body_mass_g: 4450
                sex: female
              - species: Chinstrap
                island: Dream
                bill_length_mm: 46.5
                bill_depth_mm: 17.9
                flipper_length_mm: 192
                body_mass_g: 3500
                sex: female
              - species: Chinstrap
                island: Dream
                bill_length_mm: 50.0
                bill_depth_mm: 19.5
                flipper_length_mm: 196
                body_mass_g: 3900
                sex: male
              - species: Chinstrap
                island: Dream
                bill_length_mm: 51.3
                bill_depth_mm: 19.2
                flipper_length_mm: 193
                body_mass_g: 3650
                sex: male
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/EvaluationRequestForm'
            encoding:
              missing:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/evaluations:
    get:
      tags:
      - evaluations
      operationId: list_evaluations
      summary: List a version's saved evaluations, newest first, without their long tables.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EvaluationsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/evaluations/{id}:
    get:
      tags:
      - evaluations
      operationId: get_evaluation
      summary: Show a saved evaluation as it was answered.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Evaluation'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/export:
    get:
      tags:
      - exports
      operationId: export
      summary: Download a subtree as rules, SQL, a drawing, ONNX or a report, or the version as its artifact or a bundle.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      - in: query
        name: threshold
        description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
          threshold holds, if it pins one; null sets that aside.
        schema:
          type:
          - number
          - 'null'
          minimum: 0
          maximum: 1
        required: false
      - in: query
        name: format
        description: An `artifact` or a `bundle` is the whole version, whichever subtree is chosen.
        schema:
          type: string
          enum:
          - rules
          - sql
          - svg
          - dot
          - onnx
          - report
          - artifact
          - bundle
          example: rules
        required: true
      - in: query
        name: tree
        description: The forest's member. Rules and drawings of a forest require it.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: output
        description: 'What an SQL expression gives: the `label` (the default), the `probability`, or the leaf''s `node`.'
        schema:
          type: string
          enum:
          - label
          - probability
          - node
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            text/plain:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            image/svg+xml:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            text/vnd.graphviz:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            text/html:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/import:
    post:
      tags:
      - bundles
      operationId: import_bundle
      summary: Make a bundle the model's next version.
      description: 'Creates the model on first use. No alias moves. The version answers as it did where it was exported. It
        has no

        rows here, so it cannot be reproduced, and a retraining needs new data.'
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Version'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/models/{name}/versions/{ref}/retrain:
    post:
      tags:
      - jobs
      operationId: retrain
      summary: Train a child of a version.
      description: Whatever is not given, the data too, comes from `ref`; null resets a setting. No alias moves.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: wait
        description: Seconds to wait for the job to end.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 3600.0
          example: 60
        required: false
      - in: header
        name: Idempotency-Key
        description: 'Makes a retry safe: the same key and request give the same job.'
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TrainingRequest'
            example:
              max_depth: 2
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TrainingRequestForm'
            encoding:
              missing:
                style: form
                explode: true
              features:
                style: form
                explode: true
              ignore:
                style: form
                explode: true
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '202':
          description: Accepted, and not done yet.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/models/{name}/versions/{ref}/reproduce:
    post:
      tags:
      - jobs
      operationId: reproduce
      summary: Refit a version from its stored data and settings, and compare the fingerprints.
      description: If that takes longer than `wait`, the answer is a job, whose `result` will say.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: wait
        description: Seconds to wait for the job to end.
        schema:
          type: number
          default: 60.0
          minimum: 0.0
          maximum: 3600.0
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reproduction'
        '202':
          description: Accepted, and not done yet.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/jobs:
    get:
      tags:
      - jobs
      operationId: list_jobs
      summary: List jobs, newest first.
      parameters:
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: model
        schema:
          type: string
        required: false
      - in: query
        name: status
        schema:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/jobs/{id}:
    get:
      tags:
      - jobs
      operationId: get_job
      summary: Show a job.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      - in: query
        name: wait
        description: Seconds to wait for the job to end.
        schema:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 3600.0
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/jobs/{id}/cancel:
    post:
      tags:
      - jobs
      operationId: cancel_job
      summary: Stop a job. It leaves no version.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/models/{name}/aliases:
    get:
      tags:
      - aliases
      operationId: list_aliases
      summary: List a model's aliases, each with its last move.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AliasesPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/aliases/{alias}:
    get:
      tags:
      - aliases
      operationId: get_alias
      summary: Show where an alias points, who put it there and why.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: alias
        schema:
          type: string
          minLength: 1
        example: production
        required: true
      - in: query
        name: at
        description: Show where the alias pointed at this time.
        schema:
          type: string
          format: date-time
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Move'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
    put:
      tags:
      - aliases
      operationId: promote
      summary: Point an alias at a version, and at most one selector's subtree of it.
      description: 'The alias pins the `threshold` that is given, or else that of the alias which `version` names, or else
        none.

        It has a `challenger` only if one is given. With that and no `version`, it keeps its subtree.

        Once this has answered, no process serves the old target. Under the policy `approvals`, the answer is a proposal.'
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: alias
        schema:
          type: string
          minLength: 1
        example: staging
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PromotionRequest'
            example:
              version: 1
              rule: cv_1se
              reason: It is smaller, and as good.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Move'
        '202':
          description: Accepted, and not done yet.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Proposed'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
    delete:
      tags:
      - aliases
      operationId: remove_alias
      summary: Remove an alias. Its history stays, and a rollback brings it back.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: alias
        schema:
          type: string
          minLength: 1
        example: staging
        required: true
      - in: query
        name: reason
        description: Why; kept in the audit log.
        schema:
          type: string
          maxLength: 2000
          pattern: \s*\S
          example: The trial is over.
        required: true
      - in: query
        name: expected_revision
        description: Move only if the alias is still at this revision; 0 if it has never existed. With it, the same request
          sent twice acts once.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Move'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/aliases/{alias}/history:
    get:
      tags:
      - aliases
      operationId: list_moves
      summary: List every move of an alias, newest first.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: alias
        schema:
          type: string
          minLength: 1
        example: production
        required: true
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HistoryPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/aliases/{alias}/rollback:
    get:
      tags:
      - aliases
      operationId: get_rollback_target
      summary: Show the earlier move that a rollback would restore.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: alias
        schema:
          type: string
          minLength: 1
        example: staging
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Move'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
    post:
      tags:
      - aliases
      operationId: roll_back
      summary: Undo the last move. A second rollback undoes the one before. Archived versions are passed over.
      description: It needs approval only to reach a target that never served under the policy `approvals`, or was itself
        rolled back.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: alias
        schema:
          type: string
          minLength: 1
        example: staging
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MoveRequest'
            example:
              reason: The last move was a mistake.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Move'
        '202':
          description: Accepted, and not done yet.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Proposed'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/proposals:
    get:
      tags:
      - proposals
      operationId: list_proposals
      summary: List a model's proposals, newest first.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: status
        schema:
          type: string
          enum:
          - pending
          - approved
          - rejected
          - lapsed
        required: false
      - in: query
        name: alias
        schema:
          type: string
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProposalsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/proposals/{id}:
    get:
      tags:
      - proposals
      operationId: get_proposal
      summary: Show a proposal, with the comparison and the saved evaluations that it rests on.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Proposal'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/proposals/{id}/approve:
    post:
      tags:
      - proposals
      operationId: approve_proposal
      summary: Approve a proposal, which makes its change.
      description: The approver is not the proposer, nor the trainer of a version that starts to serve, nor a key that either
        made.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Verdict'
            example:
              reason: The comparison supports it.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Proposal'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/proposals/{id}/reject:
    post:
      tags:
      - proposals
      operationId: reject_proposal
      summary: Reject a proposal. Any admin may, so its proposer can withdraw it.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Verdict'
            example:
              reason: It flips too many decisions.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Proposal'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/policy:
    get:
      tags:
      - policies
      operationId: get_policy
      summary: Show a model's policy.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
    put:
      tags:
      - policies
      operationId: put_policy
      summary: Change a model's policy. What is not given stays as it is.
      description: Once this has answered, every process follows it. Turning `approvals` off needs approval, and gives a proposal.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PolicyRequest'
            example:
              record: true
              id: ring
              keep_days: 400
              reason: To follow each bird.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
        '202':
          description: Accepted, and not done yet.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Proposed'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/decisions:
    get:
      tags:
      - decisions
      operationId: list_decisions
      summary: List recorded decisions, newest first.
      description: The answer is JSON, or by `Accept` CSV or Arrow, with the total in the header `Cart-Total`.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: limit
        description: 'How many to list: by default 100 in JSON, and all in CSV or Arrow.'
        schema:
          type: integer
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: since
        description: Only decisions at or after this time.
        schema:
          type: string
          format: date-time
        required: false
      - in: query
        name: until
        description: Only those at or before this time.
        schema:
          type: string
          format: date-time
        required: false
      - in: query
        name: alias
        description: Only those asked of this alias.
        schema:
          type: string
        required: false
      - in: query
        name: version
        description: Only those of this version.
        schema:
          type: integer
          minimum: 1
          maximum: 2147483647
        required: false
      - in: query
        name: side
        description: Only those of this side of an alias.
        schema:
          type: string
          enum:
          - champion
          - challenger
        required: false
      - in: query
        name: id
        description: Only the decisions with this value of the policy's id column.
        schema:
          type: string
        required: false
      - in: query
        name: request_id
        description: Only those of this request.
        schema:
          type: string
        required: false
      - in: query
        name: kind
        description: '`explanation` lists the answers that `explain` and the page Try it gave instead.'
        schema:
          type: string
          default: prediction
          enum:
          - prediction
          - explanation
        required: false
      - in: query
        name: explain
        description: Also say why, and whether the subtree still answers so.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DecisionsPage'
            text/csv:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/models/{name}/decisions/erase:
    post:
      tags:
      - decisions
      operationId: erase_decisions
      summary: Erase the decisions with an id, or up to a time, and their outcomes.
      description: The answer names the stored datasets that still hold them. The audit log gets their number, and not the
        id.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ErasureRequest'
            example:
              id: N31
              reason: It was only a trial.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Erasure'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/models/{name}/outcomes:
    post:
      tags:
      - decisions
      operationId: post_outcomes
      summary: Say what came of decisions, in a table with the policy's id column and the target.
      description: An outcome belongs to the last decision with its id, and replaces any that this decision had.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: encoding
        description: The file's text encoding.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: delimiter
        description: What separates the cells of a line.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: sheet
        description: The name of the workbook's sheet; the first by default.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: header
        description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
        schema:
          type:
          - string
          - integer
          - 'null'
        required: false
      - in: query
        name: decimal
        description: 'The decimal mark: a point or a comma.'
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: date_order
        description: Whether the day or the month comes first.
        schema:
          type:
          - string
          - 'null'
          enum:
          - dmy
          - mdy
          - null
        required: false
      - in: query
        name: missing
        description: More marks that mean a missing value.
        schema:
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        required: false
      - in: query
        name: letter_case
        description: Whether levels that differ only in case are one.
        schema:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
        required: false
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictionRequest'
            example:
              rows:
              - ring: N31
                species: Gentoo
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/PredictionRequestForm'
            encoding:
              missing:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Posted'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
    get:
      tags:
      - decisions
      operationId: list_postings
      summary: 'List the tables of outcomes that were posted, newest first: who posted each, and how many rows matched.'
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PostingsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/versions/{ref}/drift:
    post:
      tags:
      - monitoring
      operationId: drift
      summary: 'Compare a table with the version''s training rows: by feature, by leaf and by prediction.'
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: path
        name: ref
        schema:
          type: string
          minLength: 1
        example: '1'
        required: true
      - in: query
        name: encoding
        description: The file's text encoding.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: delimiter
        description: What separates the cells of a line.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: sheet
        description: The name of the workbook's sheet; the first by default.
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: header
        description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
        schema:
          type:
          - string
          - integer
          - 'null'
        required: false
      - in: query
        name: decimal
        description: 'The decimal mark: a point or a comma.'
        schema:
          type:
          - string
          - 'null'
        required: false
      - in: query
        name: date_order
        description: Whether the day or the month comes first.
        schema:
          type:
          - string
          - 'null'
          enum:
          - dmy
          - mdy
          - null
        required: false
      - in: query
        name: missing
        description: More marks that mean a missing value.
        schema:
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        required: false
      - in: query
        name: letter_case
        description: Whether levels that differ only in case are one.
        schema:
          type:
          - string
          - 'null'
          enum:
          - fold
          - keep
          - null
        required: false
      - in: query
        name: step
        description: That step of the pruning sequence.
        schema:
          type: integer
        required: false
      - in: query
        name: alpha
        description: The step whose interval holds this alpha.
        schema:
          type: number
        required: false
      - in: query
        name: cp
        description: The same, as a share of the root's risk.
        schema:
          type: number
        required: false
      - in: query
        name: max_leaves
        description: The best CV score among steps with at most this many leaves.
        schema:
          type: integer
        required: false
      - in: query
        name: rule
        description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
        schema:
          type: string
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        required: false
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DriftRequest'
            example:
              rows:
              - ring: N31
                island: Biscoe
                bill_length_mm: 46.1
                bill_depth_mm: 13.2
                flipper_length_mm: 211
                body_mass_g: 4500
                sex: female
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/DriftRequestForm'
            encoding:
              missing:
                style: form
                explode: true
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TableDrift'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/models/{name}/monitor:
    get:
      tags:
      - monitoring
      operationId: monitor
      summary: Say how an alias has done on its recorded decisions, by period, and what to do next. No alias is moved.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: penguins
        required: true
      - in: query
        name: alias
        schema:
          type: string
          default: production
        required: false
      - in: query
        name: period
        description: In UTC; weeks from Monday.
        schema:
          type: string
          default: month
          enum:
          - day
          - week
          - month
        required: false
      - in: query
        name: since
        description: Start with the period that holds this time.
        schema:
          type: string
          format: date-time
        required: false
      - in: query
        name: until
        description: End with the period that holds this time.
        schema:
          type: string
          format: date-time
        required: false
      - in: query
        name: version
        description: Only the decisions of this version.
        schema:
          type: integer
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Monitoring'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/datasets:
    post:
      tags:
      - datasets
      operationId: store_dataset
      summary: Store a table. It is read when it is used, with the reading options given then.
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InlineTable'
            example:
              rows:
              - species: Adelie
                island: Torgersen
                bill_length_mm: 39.1
                bill_depth_mm: 18.7
                flipper_length_mm: 181
                body_mass_g: 3750
                sex: male
              - species: Adelie
                island: Torgersen
                bill_length_mm: 39.5
                bill_depth_mm: 17.4
                flipper_length_mm: 186
                body_mass_g: 3800
                sex: female
              - species: Adelie
                island: Torgersen
                bill_length_mm: 40.3
                bill_depth_mm: 18.0
                flipper_length_mm: 195
                body_mass_g: 3250
                sex: female
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 46.1
                bill_depth_mm: 13.2
                flipper_length_mm: 211
                body_mass_g: 4500
                sex: female
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 50.0
                bill_depth_mm: 16.3
                flipper_length_mm: 230
                body_mass_g: 5700
                sex: male
              - species: Gentoo
                island: Biscoe
                bill_length_mm: 48.7
                bill_depth_mm: 14.1
                flipper_length_mm: 210
                body_mass_g: 4450
                sex: female
              - species: Chinstrap
                island: Dream
                bill_length_mm: 46.5
                bill_depth_mm: 17.9
                flipper_length_mm: 192
                body_mass_g: 3500
                sex: female
              - species: Chinstrap
                island: Dream
                bill_length_mm: 50.0
                bill_depth_mm: 19.5
                flipper_length_mm: 196
                body_mass_g: 3900
                sex: male
              - species: Chinstrap
                island: Dream
                bill_length_mm: 51.3
                bill_depth_mm: 19.2
                flipper_length_mm: 193
                body_mass_g: 3650
                sex: male
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/InlineTableForm'
          application/octet-stream:
            schema:
              type: string
              format: binary
              contentMediaType: application/octet-stream
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
    get:
      tags:
      - datasets
      operationId: list_datasets
      summary: List the datasets, newest first.
      parameters:
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/datasets/{id}:
    get:
      tags:
      - datasets
      operationId: get_dataset
      summary: Show a dataset's record.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/datasets/{id}/data:
    get:
      tags:
      - datasets
      operationId: download_dataset
      summary: Download a dataset, byte for byte as it was stored.
      parameters:
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/octet-stream:
              schema:
                type: string
                format: binary
                contentMediaType: application/octet-stream
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - train
  /api/v1/datasets/{id}/erase:
    post:
      tags:
      - datasets
      operationId: erase_dataset
      summary: Erase a dataset's rows.
      description: 'Its hash stays. Its versions still predict, but cannot be reproduced until the same file is stored again.

        Any team may have stored the same bytes, so this needs a key for all models.'
      parameters:
      - in: path
        name: id
        schema:
          type: string
          minLength: 1
        required: true
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/OptionalReason'
            example:
              reason: The rows may no longer be kept.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/audit:
    get:
      tags:
      - audit
      operationId: list_events
      summary: List events, newest first; or follow them in order, with `after` and `wait`.
      parameters:
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      - in: query
        name: model
        schema:
          type: string
        required: false
      - in: query
        name: actor
        schema:
          type: string
        required: false
      - in: query
        name: action
        schema:
          type: string
          enum:
          - version.trained
          - version.imported
          - version.reproduced
          - version.archived
          - version.purged
          - alias.moved
          - alias.rolled_back
          - alias.removed
          - proposal.made
          - proposal.approved
          - proposal.rejected
          - proposal.lapsed
          - dataset.stored
          - dataset.erased
          - evaluation.saved
          - evaluation.redacted
          - policy.changed
          - decisions.erased
          - job.failed
          - job.cancelled
          - key.created
          - key.revoked
        required: false
      - in: query
        name: since
        description: Only events at or after this time.
        schema:
          type: string
          format: date-time
        required: false
      - in: query
        name: until
        description: Only events at or before this time.
        schema:
          type: string
          format: date-time
        required: false
      - in: query
        name: after
        description: Only the events after this id, oldest first. Start from 0.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      - in: query
        name: wait
        description: With `after`, seconds to wait for an event if there is none.
        schema:
          type: number
          minimum: 0.0
          maximum: 60.0
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EventsPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/audit/verify:
    get:
      tags:
      - audit
      operationId: verify
      summary: Check the chain, and every model, version, artifact, step row, alias, job, dataset and key against it.
      parameters:
      - in: query
        name: head
        description: A head hash kept from earlier, which the chain must still pass through.
        schema:
          type: string
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Verification'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
  /api/v1/keys:
    post:
      tags:
      - keys
      operationId: create_key
      summary: Make a key, no wider or longer-lived than the caller's. From the first one on, every call needs one.
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
            example:
              name: checkout
              role: predict
              models:
              - penguins
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
    get:
      tags:
      - keys
      operationId: list_keys
      summary: List the keys within the caller's models, without their secrets.
      parameters:
      - in: query
        name: limit
        description: How many to list.
        schema:
          type: integer
          default: 100
          minimum: 0
          maximum: 10000
        required: false
      - in: query
        name: offset
        description: How many to skip.
        schema:
          type: integer
          default: 0
          minimum: 0
          maximum: 2147483647
        required: false
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeysPage'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /api/v1/keys/{name}:
    delete:
      tags:
      - keys
      operationId: revoke_key
      summary: Revoke a key, unless no admin key could replace it. Once this has answered, no process accepts it.
      parameters:
      - in: path
        name: name
        schema:
          type: string
          minLength: 1
        example: checkout
        required: true
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - admin
  /healthz:
    get:
      tags:
      - health
      operationId: alive
      summary: Say that the process is alive.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          $ref: '#/components/responses/Problem'
      security: []
  /readyz:
    get:
      tags:
      - health
      operationId: ready
      summary: Say that the database is reachable and the kernels are compiled.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          $ref: '#/components/responses/Problem'
      security: []
  /metrics:
    get:
      tags:
      - health
      operationId: metrics
      summary: Give this server's metrics, and those of the queue, in Prometheus's text format.
      description: A key that is limited to some models gets only their series.
      responses:
        '200':
          description: Done.
          content:
            text/plain:
              schema:
                type: string
        default:
          $ref: '#/components/responses/Problem'
      security:
      - key:
        - read
tags:
- name: models
  description: A model is a named line of versions.
- name: versions
  description: A version is one immutable fit. `ref` is its number, an alias or `latest`.
- name: predictions
  description: Give at most one selector. With none, the alias's step serves, else the default.
- name: evaluations
  description: The evaluations that `evaluate` saved. Each is sealed in the audit log.
- name: exports
  description: An export answers as the service does, or is refused with the reason.
- name: bundles
  description: A bundle carries one version to another registry, with no training rows.
- name: jobs
  description: Training runs as a durable job in a worker.
- name: aliases
  description: An alias points at one step of one version. Every move needs a reason.
- name: proposals
  description: Under the policy `approvals`, a change waits until a second person approves it.
- name: policies
  description: What is recorded of a model's answers, and whether its aliases need approval.
- name: decisions
  description: What a model answered while its policy had `record` on, and what came of it.
- name: monitoring
  description: Whether the population has changed, and whether the served subtree is still right.
- name: datasets
  description: A dataset's id is the SHA-256 of its bytes, so the same file is stored once.
- name: audit
  description: An append-only, hash-chained record of every change.
- name: keys
  description: 'Each role may do all that those before it may: predict, read, train, admin.'
- name: health
  description: For load balancers, orchestrators and monitoring.
openapi: 3.1.0
components:
  schemas:
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
        code:
          type: string
        request_id:
          type: string
        setting:
          type: string
        column:
          type: string
        row:
          type: integer
        job:
          type: string
        dataset:
          type: string
      required:
      - code
      - detail
      - request_id
      - status
      - title
      - type
      additionalProperties: true
    Challenger:
      type: object
      properties:
        version:
          type: integer
        step:
          type: integer
        threshold:
          type:
          - number
          - 'null'
        share:
          type: number
      required:
      - share
      - step
      - threshold
      - version
      additionalProperties: true
    Target:
      type: object
      properties:
        version:
          type: integer
        step:
          type: integer
        threshold:
          type:
          - number
          - 'null'
        challenger:
          anyOf:
          - $ref: '#/components/schemas/Challenger'
          - type: 'null'
      required:
      - challenger
      - step
      - threshold
      - version
      additionalProperties: true
    Model:
      type: object
      properties:
        name:
          type: string
        last_version:
          type: integer
        aliases:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Target'
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
      required:
      - aliases
      - created_at
      - created_by
      - last_version
      - name
      additionalProperties: true
    ModelsPage:
      type: object
      properties:
        total:
          type: integer
        models:
          type: array
          items:
            $ref: '#/components/schemas/Model'
      required:
      - models
      - total
      additionalProperties: true
    DecisionWindow:
      type: object
      properties:
        since:
          type: string
          format: date-time
          description: Only decisions at or after this time.
        until:
          type: string
          format: date-time
          description: Only those at or before this time.
        alias:
          type: string
          description: Only those asked of this alias.
        version:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: Only those of this version.
        side:
          type: string
          enum:
          - champion
          - challenger
          description: Only those of this side of an alias.
      additionalProperties: false
    Contender:
      type: object
      properties:
        step:
          type: integer
          description: That step of the pruning sequence.
        alpha:
          type: number
          description: The step whose interval holds this alpha.
        cp:
          type: number
          description: The same, as a share of the root's risk.
        max_leaves:
          type: integer
          description: The best CV score among steps with at most this many leaves.
        rule:
          type: string
          description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        threshold:
          type:
          - number
          - 'null'
          description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
            threshold holds, if it pins one; null sets that aside.
          minimum: 0
          maximum: 1
        ref:
          description: A version number, an alias or `latest`.
          type:
          - integer
          - string
      required:
      - ref
      additionalProperties: false
    ComparisonRequest:
      type: object
      properties:
        encoding:
          type:
          - string
          - 'null'
          description: The file's text encoding.
        delimiter:
          type:
          - string
          - 'null'
          description: What separates the cells of a line.
        sheet:
          type:
          - string
          - 'null'
          description: The name of the workbook's sheet; the first by default.
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          - 'null'
        decimal:
          type:
          - string
          - 'null'
          description: 'The decimal mark: a point or a comma.'
        date_order:
          type:
          - string
          - 'null'
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          - null
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        letter_case:
          type:
          - string
          - 'null'
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          - null
        rows:
          description: One object a row.
          type: array
          items:
            type: object
            additionalProperties: {}
        columns:
          description: One list a column.
          type: object
          additionalProperties:
            type: array
            items: {}
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          anyOf:
          - $ref: '#/components/schemas/DecisionWindow'
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
          description: The id of a stored dataset.
        baseline:
          description: What serves now; the alias `production` by default.
          $ref: '#/components/schemas/Contender'
        candidate:
          description: What might take its place; `latest` by default.
          $ref: '#/components/schemas/Contender'
      additionalProperties: false
    ComparisonRequestForm:
      type: object
      properties:
        data:
          description: The table.
          type: string
          format: binary
        encoding:
          type: string
          description: The file's text encoding.
          example: ''
        delimiter:
          type: string
          description: What separates the cells of a line.
          example: ''
        sheet:
          type: string
          description: The name of the workbook's sheet; the first by default.
          example: ''
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          example: ''
        decimal:
          type: string
          description: 'The decimal mark: a point or a comma.'
          example: ''
        date_order:
          type: string
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          example: ''
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          items:
            type:
            - string
            - number
          example: []
        letter_case:
          type: string
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          example: ''
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          example: ''
          $ref: '#/components/schemas/DecisionWindow'
        dataset:
          type: string
          description: The id of a stored dataset.
          example: ''
        baseline:
          description: What serves now; the alias `production` by default.
          example:
            ref: production
          $ref: '#/components/schemas/Contender'
        candidate:
          description: What might take its place; `latest` by default.
          example:
            ref: latest
          $ref: '#/components/schemas/Contender'
      additionalProperties: false
    ComparedStep:
      type: object
      properties:
        step:
          type: integer
        alpha_min:
          type: number
        alpha_max:
          type:
          - number
          - 'null'
        cp:
          type: number
        leaves:
          type: integer
        depth:
          type: integer
        risk:
          type: number
        cv_score:
          type:
          - number
          - 'null'
        cv_se:
          type:
          - number
          - 'null'
        metrics:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        threshold:
          type:
          - number
          - 'null'
      required:
      - alpha_max
      - alpha_min
      - cp
      - cv_score
      - cv_se
      - depth
      - leaves
      - metrics
      - risk
      - step
      - threshold
      additionalProperties: true
    Side:
      type: object
      properties:
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        digest:
          type: string
        fingerprint:
          type:
          - string
          - 'null'
        dataset:
          type:
          - string
          - 'null'
        n_rows:
          type: integer
        n_trees:
          type: integer
        cv_metric:
          type:
          - string
          - 'null'
        subtree:
          $ref: '#/components/schemas/ComparedStep'
        notes:
          type: array
          items:
            type: string
      required:
      - alias
      - cv_metric
      - dataset
      - digest
      - fingerprint
      - n_rows
      - n_trees
      - notes
      - subtree
      - version
      additionalProperties: true
    Difference:
      type: object
      properties:
        baseline: {}
        candidate: {}
      required:
      - baseline
      - candidate
      additionalProperties: true
    FeatureChanges:
      type: object
      properties:
        added:
          type: array
          items:
            type: string
        removed:
          type: array
          items:
            type: string
        changed:
          type: array
          items:
            type: string
      required:
      - added
      - changed
      - removed
      additionalProperties: true
    Flip:
      type: object
      properties:
        baseline:
          type:
          - string
          - integer
          - number
          - boolean
        candidate:
          type:
          - string
          - integer
          - number
          - boolean
        count:
          type: integer
      required:
      - baseline
      - candidate
      - count
      additionalProperties: true
    Shift:
      type: object
      properties:
        up:
          type: integer
        down:
          type: integer
        mean:
          type: number
        mean_absolute:
          type: number
        max_absolute:
          type: number
      required:
      - down
      - max_absolute
      - mean
      - mean_absolute
      - up
      additionalProperties: true
    ProbabilityShift:
      type: object
      properties:
        rows:
          type: integer
        mean_absolute:
          type: number
        max_absolute:
          type: number
      required:
      - max_absolute
      - mean_absolute
      - rows
      additionalProperties: true
    Decisions:
      type: object
      properties:
        rows:
          type: integer
        changed:
          type: integer
        changed_rows:
          type: array
          items:
            type: integer
        flips:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Flip'
        shift:
          anyOf:
          - $ref: '#/components/schemas/Shift'
          - type: 'null'
        probability_shift:
          anyOf:
          - $ref: '#/components/schemas/ProbabilityShift'
          - type: 'null'
        training_rows_of:
          type:
          - integer
          - 'null'
      required:
      - changed
      - changed_rows
      - flips
      - probability_shift
      - rows
      - shift
      - training_rows_of
      additionalProperties: true
    PairedScore:
      type: object
      properties:
        baseline:
          type: number
        candidate:
          type: number
        difference:
          type: number
        se:
          type: number
      required:
      - baseline
      - candidate
      - difference
      - se
      additionalProperties: true
    PairedScores:
      type: object
      properties:
        baseline:
          type: number
        candidate:
          type: number
        difference:
          type: number
        se:
          type: number
        rows:
          type: integer
        metric:
          type: string
        metrics:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/PairedScore'
      required:
      - baseline
      - candidate
      - difference
      - metric
      - metrics
      - rows
      - se
      additionalProperties: true
    Comparison:
      type: object
      properties:
        model:
          type: string
        baseline:
          $ref: '#/components/schemas/Side'
        candidate:
          $ref: '#/components/schemas/Side'
        settings:
          type: object
          additionalProperties:
            $ref: '#/components/schemas/Difference'
        features:
          $ref: '#/components/schemas/FeatureChanges'
        decisions:
          anyOf:
          - $ref: '#/components/schemas/Decisions'
          - type: 'null'
        scores:
          anyOf:
          - $ref: '#/components/schemas/PairedScores'
          - type: 'null'
        notes:
          type: array
          items:
            type: string
      required:
      - baseline
      - candidate
      - decisions
      - features
      - model
      - notes
      - scores
      - settings
      additionalProperties: true
    Choice:
      type: object
      properties:
        step:
          type: integer
        alpha_min:
          type: number
        alpha_max:
          type:
          - number
          - 'null'
        leaves:
          type: integer
        cv_score:
          type:
          - number
          - 'null'
        cv_se:
          type:
          - number
          - 'null'
        chosen_by:
          type: string
        threshold:
          type:
          - number
          - 'null'
      required:
      - alpha_max
      - alpha_min
      - chosen_by
      - cv_score
      - cv_se
      - leaves
      - step
      - threshold
      additionalProperties: true
    VersionSummary:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        digest:
          type: string
        fingerprint:
          type:
          - string
          - 'null'
        algorithm:
          type: string
        task:
          type: string
        dataset:
          type:
          - string
          - 'null'
        parent:
          type:
          - integer
          - 'null'
        n_rows:
          type: integer
        n_trees:
          type: integer
        n_steps:
          type: integer
        subtree:
          $ref: '#/components/schemas/Choice'
        note:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        archived_at:
          type:
          - string
          - 'null'
          format: date-time
        purged_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - algorithm
      - archived_at
      - created_at
      - created_by
      - dataset
      - digest
      - fingerprint
      - model
      - n_rows
      - n_steps
      - n_trees
      - note
      - parent
      - purged_at
      - subtree
      - task
      - version
      additionalProperties: true
    VersionsPage:
      type: object
      properties:
        total:
          type: integer
        versions:
          type: array
          items:
            $ref: '#/components/schemas/VersionSummary'
      required:
      - total
      - versions
      additionalProperties: true
    Origin:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        dataset:
          type: string
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        event_hash:
          type: string
      required:
      - created_at
      - created_by
      - dataset
      - event_hash
      - model
      - version
      additionalProperties: true
    Version:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        digest:
          type: string
        fingerprint:
          type:
          - string
          - 'null'
        algorithm:
          type: string
        task:
          type: string
        dataset:
          type:
          - string
          - 'null'
        parent:
          type:
          - integer
          - 'null'
        n_rows:
          type: integer
        n_trees:
          type: integer
        n_steps:
          type: integer
        subtree:
          $ref: '#/components/schemas/Choice'
        note:
          type:
          - string
          - 'null'
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        archived_at:
          type:
          - string
          - 'null'
          format: date-time
        purged_at:
          type:
          - string
          - 'null'
          format: date-time
        job:
          type:
          - string
          - 'null'
        origin:
          anyOf:
          - $ref: '#/components/schemas/Origin'
          - type: 'null'
        engine_version:
          type: string
        artifact_bytes:
          type: integer
        settings:
          type: object
          additionalProperties: {}
        requested_settings:
          type: object
          additionalProperties: {}
        notes:
          type: array
          items:
            type: string
        classes:
          type:
          - array
          - 'null'
          items:
            type:
            - string
            - integer
            - number
            - boolean
        features:
          type: array
          items:
            type: object
            additionalProperties: {}
        readings:
          type: object
          additionalProperties: {}
      required:
      - algorithm
      - archived_at
      - artifact_bytes
      - classes
      - created_at
      - created_by
      - dataset
      - digest
      - engine_version
      - features
      - fingerprint
      - job
      - model
      - n_rows
      - n_steps
      - n_trees
      - note
      - notes
      - origin
      - parent
      - purged_at
      - readings
      - requested_settings
      - settings
      - subtree
      - task
      - version
      additionalProperties: true
    Step:
      type: object
      properties:
        step:
          type: integer
        alpha_min:
          type: number
        alpha_max:
          type:
          - number
          - 'null'
        cp:
          type: number
        leaves:
          type: integer
        depth:
          type: integer
        risk:
          type: number
        cv_score:
          type:
          - number
          - 'null'
        cv_se:
          type:
          - number
          - 'null'
        metrics:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
      required:
      - alpha_max
      - alpha_min
      - cp
      - cv_score
      - cv_se
      - depth
      - leaves
      - metrics
      - risk
      - step
      additionalProperties: true
    Sequence:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        total:
          type: integer
        cv_min:
          type:
          - integer
          - 'null'
        cv_1se:
          type:
          - integer
          - 'null'
        cv_paired:
          type:
          - integer
          - 'null'
        repeat_leaves:
          type: array
          items:
            type: integer
        prune_by:
          type: string
        cv_metric:
          type:
          - string
          - 'null'
        steps:
          type: array
          items:
            $ref: '#/components/schemas/Step'
      required:
      - cv_1se
      - cv_metric
      - cv_min
      - cv_paired
      - model
      - prune_by
      - repeat_leaves
      - steps
      - total
      - version
      additionalProperties: true
    Split:
      type: object
      properties:
        feature:
          type: string
        threshold:
          type:
          - number
          - 'null'
        low_branch:
          type:
          - integer
          - 'null'
        branches:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - string
              - integer
              - number
              - boolean
        agreement:
          type:
          - number
          - 'null'
        missing_branch:
          type:
          - integer
          - 'null'
      required:
      - agreement
      - branches
      - feature
      - low_branch
      - missing_branch
      - threshold
      additionalProperties: true
    Node:
      type: object
      properties:
        id:
          type: integer
        parent:
          type:
          - integer
          - 'null'
        depth:
          type: integer
        condition:
          type:
          - string
          - 'null'
        rows:
          type: number
        share:
          type: number
        risk:
          type: number
        prediction:
          type:
          - string
          - integer
          - number
          - boolean
        probabilities:
          type:
          - array
          - 'null'
          items:
            type: number
        observed:
          type:
          - array
          - 'null'
          items:
            type: number
        leaves:
          type: integer
        split:
          anyOf:
          - $ref: '#/components/schemas/Split'
          - type: 'null'
        surrogates:
          type: array
          items:
            $ref: '#/components/schemas/Split'
        children:
          type: array
          items:
            type: integer
        fallback:
          type:
          - integer
          - 'null'
      required:
      - children
      - condition
      - depth
      - fallback
      - id
      - leaves
      - observed
      - parent
      - prediction
      - probabilities
      - risk
      - rows
      - share
      - split
      - surrogates
      additionalProperties: true
    Tree:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        digest:
          type: string
        subtree:
          $ref: '#/components/schemas/Choice'
        tree:
          type: integer
        classes:
          type:
          - array
          - 'null'
          items:
            type:
            - string
            - integer
            - number
            - boolean
        nodes:
          type: array
          items:
            $ref: '#/components/schemas/Node'
      required:
      - alias
      - classes
      - digest
      - model
      - nodes
      - side
      - subtree
      - tree
      - version
      additionalProperties: true
    Importances:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        digest:
          type: string
        subtree:
          $ref: '#/components/schemas/Choice'
        method:
          type: string
        importances:
          type: object
          additionalProperties:
            type: number
        surrogate_use:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
      required:
      - alias
      - digest
      - importances
      - method
      - model
      - side
      - subtree
      - surrogate_use
      - version
      additionalProperties: true
    OptionalReason:
      type: object
      properties:
        reason:
          type: string
          maxLength: 2000
          pattern: \s*\S
          description: Why; kept in the audit log.
      additionalProperties: false
    PredictionRequest:
      type: object
      properties:
        encoding:
          type:
          - string
          - 'null'
          description: The file's text encoding.
        delimiter:
          type:
          - string
          - 'null'
          description: What separates the cells of a line.
        sheet:
          type:
          - string
          - 'null'
          description: The name of the workbook's sheet; the first by default.
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          - 'null'
        decimal:
          type:
          - string
          - 'null'
          description: 'The decimal mark: a point or a comma.'
        date_order:
          type:
          - string
          - 'null'
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          - null
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        letter_case:
          type:
          - string
          - 'null'
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          - null
        rows:
          description: One object a row.
          type: array
          items:
            type: object
            additionalProperties: {}
        columns:
          description: One list a column.
          type: object
          additionalProperties:
            type: array
            items: {}
      additionalProperties: false
    PredictionRequestForm:
      type: object
      properties:
        data:
          description: The table.
          type: string
          format: binary
        encoding:
          type: string
          description: The file's text encoding.
          example: ''
        delimiter:
          type: string
          description: What separates the cells of a line.
          example: ''
        sheet:
          type: string
          description: The name of the workbook's sheet; the first by default.
          example: ''
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          example: ''
        decimal:
          type: string
          description: 'The decimal mark: a point or a comma.'
          example: ''
        date_order:
          type: string
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          example: ''
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          items:
            type:
            - string
            - number
          example: []
        letter_case:
          type: string
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          example: ''
      additionalProperties: false
    RowWarning:
      type: object
      properties:
        code:
          type: string
        column:
          type:
          - string
          - 'null'
        count:
          type: integer
        rows:
          type: array
          items:
            type: integer
      required:
      - code
      - column
      - count
      - rows
      additionalProperties: true
    Prediction:
      type: object
      properties:
        request_id:
          type: string
        model:
          type: string
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        digest:
          type: string
        subtree:
          $ref: '#/components/schemas/Choice'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/RowWarning'
        classes:
          type: array
          items:
            type:
            - string
            - integer
            - number
            - boolean
        predictions:
          type: array
          items:
            type:
            - string
            - integer
            - number
            - boolean
        probabilities:
          type: array
          items:
            type: array
            items:
              type: number
        ids:
          type: array
          items: {}
        nodes:
          type: array
          items:
            type: integer
      required:
      - alias
      - digest
      - model
      - predictions
      - request_id
      - side
      - subtree
      - version
      - warnings
      additionalProperties: true
    Turn:
      type: object
      properties:
        node:
          type: integer
        feature:
          type: string
        value:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
        by:
          type: string
          enum:
          - split
          - missing
          - surrogate
          - fallback
          - blend
        condition:
          type:
          - string
          - 'null'
        branch:
          type:
          - integer
          - 'null'
        in_place_of:
          type:
          - string
          - 'null'
      required:
      - branch
      - by
      - condition
      - feature
      - in_place_of
      - node
      - value
      additionalProperties: true
    Support:
      type: object
      properties:
        node:
          type: integer
        rows:
          type: number
        share:
          type: number
      required:
      - node
      - rows
      - share
      additionalProperties: true
    Explanation:
      type: object
      properties:
        prediction:
          type:
          - string
          - integer
          - number
          - boolean
        probabilities:
          type:
          - array
          - 'null'
          items:
            type: number
        base:
          type: number
        contributions:
          type: object
          additionalProperties:
            type: number
        path:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Turn'
        leaf:
          anyOf:
          - $ref: '#/components/schemas/Support'
          - type: 'null'
        explained_class:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
        reasons:
          type:
          - array
          - 'null'
          items:
            type: string
      required:
      - base
      - contributions
      - explained_class
      - leaf
      - path
      - prediction
      - probabilities
      - reasons
      additionalProperties: true
    Explanations:
      type: object
      properties:
        request_id:
          type: string
        model:
          type: string
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        digest:
          type: string
        subtree:
          $ref: '#/components/schemas/Choice'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/RowWarning'
        classes:
          type:
          - array
          - 'null'
          items:
            type:
            - string
            - integer
            - number
            - boolean
        positive:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
        method:
          type: string
        explanations:
          type: array
          items:
            $ref: '#/components/schemas/Explanation'
        ids:
          type: array
          items: {}
      required:
      - alias
      - classes
      - digest
      - explanations
      - method
      - model
      - positive
      - request_id
      - side
      - subtree
      - version
      - warnings
      additionalProperties: true
    EvaluationRequest:
      type: object
      properties:
        encoding:
          type:
          - string
          - 'null'
          description: The file's text encoding.
        delimiter:
          type:
          - string
          - 'null'
          description: What separates the cells of a line.
        sheet:
          type:
          - string
          - 'null'
          description: The name of the workbook's sheet; the first by default.
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          - 'null'
        decimal:
          type:
          - string
          - 'null'
          description: 'The decimal mark: a point or a comma.'
        date_order:
          type:
          - string
          - 'null'
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          - null
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        letter_case:
          type:
          - string
          - 'null'
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          - null
        rows:
          description: One object a row.
          type: array
          items:
            type: object
            additionalProperties: {}
        columns:
          description: One list a column.
          type: object
          additionalProperties:
            type: array
            items: {}
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          anyOf:
          - $ref: '#/components/schemas/DecisionWindow'
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
          description: The id of a stored dataset.
      additionalProperties: false
    EvaluationRequestForm:
      type: object
      properties:
        data:
          description: The table.
          type: string
          format: binary
        encoding:
          type: string
          description: The file's text encoding.
          example: ''
        delimiter:
          type: string
          description: What separates the cells of a line.
          example: ''
        sheet:
          type: string
          description: The name of the workbook's sheet; the first by default.
          example: ''
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          example: ''
        decimal:
          type: string
          description: 'The decimal mark: a point or a comma.'
          example: ''
        date_order:
          type: string
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          example: ''
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          items:
            type:
            - string
            - number
          example: []
        letter_case:
          type: string
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          example: ''
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          example: ''
          $ref: '#/components/schemas/DecisionWindow'
        dataset:
          type: string
          description: The id of a stored dataset.
          example: ''
      additionalProperties: false
    Cutoff:
      type: object
      properties:
        threshold:
          type: number
        flagged:
          type: number
        precision:
          type:
          - number
          - 'null'
        recall:
          type:
          - number
          - 'null'
        lift:
          type:
          - number
          - 'null'
        rate_in_rest:
          type:
          - number
          - 'null'
      required:
      - flagged
      - lift
      - precision
      - rate_in_rest
      - recall
      - threshold
      additionalProperties: true
    CalibrationBin:
      type: object
      properties:
        low:
          type: number
        high:
          type: number
        rows:
          type: integer
        predicted:
          type: number
        observed:
          type: number
      required:
      - high
      - low
      - observed
      - predicted
      - rows
      additionalProperties: true
    LeafRate:
      type: object
      properties:
        node:
          type: integer
        rows:
          type: integer
        predicted:
          type: number
        observed:
          type: number
        low:
          type:
          - number
          - 'null'
        high:
          type:
          - number
          - 'null'
      required:
      - high
      - low
      - node
      - observed
      - predicted
      - rows
      additionalProperties: true
    StepScore:
      type: object
      properties:
        step:
          type: integer
        leaves:
          type: integer
        score:
          type: number
        se:
          type: number
        metrics:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
      required:
      - leaves
      - metrics
      - score
      - se
      - step
      additionalProperties: true
    Segment:
      type: object
      properties:
        rows:
          type: integer
        score:
          type: number
        se:
          type: number
        metrics:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        predicted:
          type: number
        observed:
          type: number
        confusion_matrix:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: integer
        auc:
          type:
          - number
          - 'null'
        auc_se:
          type:
          - number
          - 'null'
        ks:
          type:
          - number
          - 'null'
        cutoffs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Cutoff'
        calibration:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/CalibrationBin'
        leaves:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/LeafRate'
        value:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
      required:
      - auc
      - auc_se
      - calibration
      - confusion_matrix
      - cutoffs
      - ks
      - leaves
      - metrics
      - observed
      - predicted
      - rows
      - score
      - se
      - value
      additionalProperties: true
    Evaluation:
      type: object
      properties:
        id:
          type: string
        dataset:
          type: string
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        rows:
          type: integer
        score:
          type: number
        se:
          type: number
        metrics:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        predicted:
          type: number
        observed:
          type: number
        confusion_matrix:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: integer
        auc:
          type:
          - number
          - 'null'
        auc_se:
          type:
          - number
          - 'null'
        ks:
          type:
          - number
          - 'null'
        cutoffs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Cutoff'
        calibration:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/CalibrationBin'
        leaves:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/LeafRate'
        subtree:
          $ref: '#/components/schemas/Choice'
        classes:
          type:
          - array
          - 'null'
          items:
            type:
            - string
            - integer
            - number
            - boolean
        positive:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
        metric:
          type: string
        best_step:
          type: integer
        steps:
          type: array
          items:
            $ref: '#/components/schemas/StepScore'
        segments:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Segment'
        request_id:
          type: string
        model:
          type: string
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        digest:
          type: string
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/RowWarning'
        by:
          type:
          - string
          - 'null'
        decided:
          type: array
          items:
            type: string
            format: date-time
      required:
      - alias
      - auc
      - auc_se
      - best_step
      - by
      - calibration
      - classes
      - confusion_matrix
      - cutoffs
      - digest
      - ks
      - leaves
      - metric
      - metrics
      - model
      - observed
      - positive
      - predicted
      - request_id
      - rows
      - score
      - se
      - segments
      - side
      - steps
      - subtree
      - version
      - warnings
      additionalProperties: true
    EvaluationSummary:
      type: object
      properties:
        id:
          type: string
        dataset:
          type: string
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        rows:
          type: integer
        score:
          type: number
        se:
          type: number
        metrics:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        predicted:
          type: number
        observed:
          type: number
        auc:
          type:
          - number
          - 'null'
        auc_se:
          type:
          - number
          - 'null'
        ks:
          type:
          - number
          - 'null'
        subtree:
          $ref: '#/components/schemas/Choice'
        classes:
          type:
          - array
          - 'null'
          items:
            type:
            - string
            - integer
            - number
            - boolean
        positive:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
        metric:
          type: string
        best_step:
          type: integer
        request_id:
          type: string
        model:
          type: string
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        digest:
          type: string
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/RowWarning'
        by:
          type:
          - string
          - 'null'
        decided:
          type: array
          items:
            type: string
            format: date-time
      required:
      - alias
      - auc
      - auc_se
      - best_step
      - by
      - classes
      - created_at
      - created_by
      - dataset
      - digest
      - id
      - ks
      - metric
      - metrics
      - model
      - observed
      - positive
      - predicted
      - request_id
      - rows
      - score
      - se
      - side
      - subtree
      - version
      - warnings
      additionalProperties: true
    EvaluationsPage:
      type: object
      properties:
        total:
          type: integer
        evaluations:
          type: array
          items:
            $ref: '#/components/schemas/EvaluationSummary'
      required:
      - evaluations
      - total
      additionalProperties: true
    TrainingRequest:
      type: object
      properties:
        encoding:
          type:
          - string
          - 'null'
          description: The file's text encoding.
        delimiter:
          type:
          - string
          - 'null'
          description: What separates the cells of a line.
        sheet:
          type:
          - string
          - 'null'
          description: The name of the workbook's sheet; the first by default.
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          - 'null'
        decimal:
          type:
          - string
          - 'null'
          description: 'The decimal mark: a point or a comma.'
        date_order:
          type:
          - string
          - 'null'
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          - null
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        letter_case:
          type:
          - string
          - 'null'
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          - null
        rows:
          description: One object a row.
          type: array
          items:
            type: object
            additionalProperties: {}
        columns:
          description: One list a column.
          type: object
          additionalProperties:
            type: array
            items: {}
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          anyOf:
          - $ref: '#/components/schemas/DecisionWindow'
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
          description: The id of a stored dataset.
        target:
          type:
          - string
          - 'null'
          description: The column to predict. Required, unless inherited.
        algorithm:
          type:
          - string
          - 'null'
          description: '`cart` by default.'
          enum:
          - cart
          - forest
          - id3
          - c45
          - null
        task:
          type:
          - string
          - 'null'
          description: Inferred from the target by default.
          enum:
          - classification
          - regression
          - null
        features:
          type:
          - array
          - 'null'
          description: The columns to use, in order; by default all that have no other role.
          items:
            type: string
        ignore:
          type:
          - array
          - 'null'
          description: Columns to leave out.
          items:
            type: string
        types:
          type:
          - object
          - 'null'
          description: '`numeric`, `categorical` or `date`, by column.'
          additionalProperties:
            type: string
        criterion:
          type:
          - string
          - 'null'
          description: The impurity.
          enum:
          - gini
          - entropy
          - error
          - squared_error
          - poisson
          - null
        min_samples_leaf:
          type:
          - integer
          - 'null'
          description: The fewest rows in a leaf; 3 for a CART tree.
        min_samples_noisy_leaf:
          type:
          - integer
          - 'null'
          description: Where a node's target varies more than the table's, its leaves need more rows, up to this many; 10
            unless `min_samples_leaf` is given.
        min_samples_split:
          type:
          - integer
          - 'null'
          description: The fewest rows in a node that is split.
        max_depth:
          type:
          - integer
          - 'null'
          description: The greatest depth; none by default.
        max_leaf_nodes:
          type:
          - integer
          - 'null'
          description: The most leaves, grown best first; none by default.
        min_impurity_decrease:
          type:
          - number
          - 'null'
          description: The least weighted gain of a split.
        categorical_split:
          type:
          - string
          - 'null'
          description: How levels are divided.
          enum:
          - subset
          - one_vs_rest
          - null
        level_penalty:
          type:
          - number
          - 'null'
          description: How much of a many-level column's gain by luck is taken off; 2 by default, and 0 is off.
        missing_rule:
          type:
          - string
          - 'null'
          description: Whether missing values may carry a risk of their own (`learned`, the default), or only follow surrogates.
          enum:
          - learned
          - surrogates
          - null
        max_surrogates:
          type:
          - integer
          - 'null'
          description: Stand-in splits kept for missing values; 5 for a CART tree.
        confidence:
          type:
          - number
          - 'null'
          description: Turns on C4.5's error-based pruning; 0.25 is usual.
        monotone:
          type:
          - object
          - 'null'
          description: 'By column, `increasing` or `decreasing`: the answer never moves the other way.'
          additionalProperties:
            type: string
        order:
          description: By column, its levels from low to high. It is then cut only along this order.
          type:
          - object
          - 'null'
          additionalProperties: {}
        shrinkage:
          description: 'Draws each node''s value toward its parent''s: a strength in rows, or `auto`. None by default.'
          type:
          - number
          - string
          - 'null'
        structure:
          description: 'Splits to start from: a version, or a list of nodes as its tree gives them. An object such as {"ref":
            2, "rule": "cv_1se"} picks a subtree.'
          type:
          - string
          - integer
          - object
          - array
          - 'null'
          items:
            type: object
            additionalProperties: {}
        grow:
          description: Whether to grow on below the leaves of `structure`.
          type:
          - boolean
          - 'null'
        exposure:
          type:
          - string
          - 'null'
          description: With `poisson`, the column that the predicted rate is per, such as years insured.
        weight:
          type:
          - string
          - 'null'
          description: The column of row weights.
        priors:
          description: A share for each class, or `balanced`.
          type:
          - object
          - string
          - 'null'
          additionalProperties: {}
        costs:
          description: The cost of each mistake, by true class, then predicted class.
          type:
          - object
          - 'null'
          additionalProperties: {}
        positive:
          description: Of two classes, the one that thresholds, `monotone` and reasons refer to; the rarer one by default.
          type:
          - string
          - number
          - boolean
          - 'null'
        prune_by:
          type:
          - string
          - 'null'
          description: The risk that pruning weighs against size.
          enum:
          - impurity
          - error
          - null
        cv_folds:
          type:
          - integer
          - 'null'
          description: 10 for a tree; 0 scores nothing and serves step 0.
        cv_repeats:
          type:
          - integer
          - 'null'
          description: How often to cross-validate, with new folds; once by default.
        cv_fold_column:
          type:
          - string
          - 'null'
          description: The column that gives each row's fold.
        cv_group_column:
          type:
          - string
          - 'null'
          description: The column whose groups stay within one fold.
        cv_time_column:
          type:
          - string
          - 'null'
          description: 'The column of times: each fold is scored on later rows.'
        validation_fraction:
          type:
          - number
          - 'null'
          description: The share of rows held out to score the steps.
        validation_dataset:
          type:
          - string
          - 'null'
          description: 'The rows that score the steps: a stored dataset''s id, or in Python (X, y).'
        cv_metric:
          type:
          - string
          - 'null'
          description: The score that picks the optimum.
          enum:
          - brier
          - error
          - cost
          - log_loss
          - mse
          - mae
          - deviance
          - null
        rule:
          type:
          - string
          - 'null'
          description: The version's default subtree.
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
          - null
        n_trees:
          type:
          - integer
          - 'null'
          description: Trees in a forest.
        max_features:
          description: 'Columns drawn at each node: a count, a share, `sqrt` or `all`.'
          type:
          - number
          - string
          - 'null'
        sample_fraction:
          type:
          - number
          - 'null'
          description: The size of each tree's bootstrap sample, as a share of the rows.
        seed:
          type:
          - integer
          - 'null'
          description: 0 by default.
        note:
          type:
          - string
          - 'null'
          maxLength: 10000
          description: Free text.
        append:
          type:
          - boolean
          - 'null'
          description: 'In a retraining: use the parent''s rows, and then the new ones.'
      additionalProperties: false
    TrainingRequestForm:
      type: object
      properties:
        data:
          description: The table.
          type: string
          format: binary
        encoding:
          type: string
          description: The file's text encoding.
          example: ''
        delimiter:
          type: string
          description: What separates the cells of a line.
          example: ''
        sheet:
          type: string
          description: The name of the workbook's sheet; the first by default.
          example: ''
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          example: ''
        decimal:
          type: string
          description: 'The decimal mark: a point or a comma.'
          example: ''
        date_order:
          type: string
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          example: ''
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          items:
            type:
            - string
            - number
          example: []
        letter_case:
          type: string
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          example: ''
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          example: ''
          $ref: '#/components/schemas/DecisionWindow'
        dataset:
          type: string
          description: The id of a stored dataset.
          example: ''
        target:
          type: string
          description: The column to predict. Required, unless inherited.
          example: species
        algorithm:
          type: string
          description: '`cart` by default.'
          enum:
          - cart
          - forest
          - id3
          - c45
          example: ''
        task:
          type: string
          description: Inferred from the target by default.
          enum:
          - classification
          - regression
          example: ''
        features:
          type: array
          description: The columns to use, in order; by default all that have no other role.
          example: []
          items:
            type: string
        ignore:
          type: array
          description: Columns to leave out.
          example: []
          items:
            type: string
        types:
          type: object
          description: '`numeric`, `categorical` or `date`, by column.'
          example: ''
          additionalProperties:
            type: string
        criterion:
          type: string
          description: The impurity.
          enum:
          - gini
          - entropy
          - error
          - squared_error
          - poisson
          example: ''
        min_samples_leaf:
          type: integer
          description: The fewest rows in a leaf; 3 for a CART tree.
          example: ''
        min_samples_noisy_leaf:
          type: integer
          description: Where a node's target varies more than the table's, its leaves need more rows, up to this many; 10
            unless `min_samples_leaf` is given.
          example: ''
        min_samples_split:
          type: integer
          description: The fewest rows in a node that is split.
          example: ''
        max_depth:
          type: integer
          description: The greatest depth; none by default.
          example: ''
        max_leaf_nodes:
          type: integer
          description: The most leaves, grown best first; none by default.
          example: ''
        min_impurity_decrease:
          type: number
          description: The least weighted gain of a split.
          example: ''
        categorical_split:
          type: string
          description: How levels are divided.
          enum:
          - subset
          - one_vs_rest
          example: ''
        level_penalty:
          type: number
          description: How much of a many-level column's gain by luck is taken off; 2 by default, and 0 is off.
          example: ''
        missing_rule:
          type: string
          description: Whether missing values may carry a risk of their own (`learned`, the default), or only follow surrogates.
          enum:
          - learned
          - surrogates
          example: ''
        max_surrogates:
          type: integer
          description: Stand-in splits kept for missing values; 5 for a CART tree.
          example: ''
        confidence:
          type: number
          description: Turns on C4.5's error-based pruning; 0.25 is usual.
          example: ''
        monotone:
          type: object
          description: 'By column, `increasing` or `decreasing`: the answer never moves the other way.'
          example: ''
          additionalProperties:
            type: string
        order:
          description: By column, its levels from low to high. It is then cut only along this order.
          type: object
          additionalProperties: {}
          example: ''
        shrinkage:
          description: 'Draws each node''s value toward its parent''s: a strength in rows, or `auto`. None by default.'
          type:
          - number
          - string
          example: ''
        structure:
          description: 'Splits to start from: a version, or a list of nodes as its tree gives them. An object such as {"ref":
            2, "rule": "cv_1se"} picks a subtree.'
          type: string
          example: ''
        grow:
          description: Whether to grow on below the leaves of `structure`.
          type: boolean
          example: ''
        exposure:
          type: string
          description: With `poisson`, the column that the predicted rate is per, such as years insured.
          example: ''
        weight:
          type: string
          description: The column of row weights.
          example: ''
        priors:
          description: A share for each class, or `balanced`.
          type:
          - object
          - string
          additionalProperties: {}
          example: ''
        costs:
          description: The cost of each mistake, by true class, then predicted class.
          type: object
          additionalProperties: {}
          example: ''
        positive:
          description: Of two classes, the one that thresholds, `monotone` and reasons refer to; the rarer one by default.
          type:
          - string
          - number
          - boolean
          example: ''
        prune_by:
          type: string
          description: The risk that pruning weighs against size.
          enum:
          - impurity
          - error
          example: ''
        cv_folds:
          type: integer
          description: 10 for a tree; 0 scores nothing and serves step 0.
          example: ''
        cv_repeats:
          type: integer
          description: How often to cross-validate, with new folds; once by default.
          example: ''
        cv_fold_column:
          type: string
          description: The column that gives each row's fold.
          example: ''
        cv_group_column:
          type: string
          description: The column whose groups stay within one fold.
          example: ''
        cv_time_column:
          type: string
          description: 'The column of times: each fold is scored on later rows.'
          example: ''
        validation_fraction:
          type: number
          description: The share of rows held out to score the steps.
          example: ''
        validation_dataset:
          type: string
          description: 'The rows that score the steps: a stored dataset''s id, or in Python (X, y).'
          example: ''
        cv_metric:
          type: string
          description: The score that picks the optimum.
          enum:
          - brier
          - error
          - cost
          - log_loss
          - mse
          - mae
          - deviance
          example: ''
        rule:
          type: string
          description: The version's default subtree.
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
          example: ''
        n_trees:
          type: integer
          description: Trees in a forest.
          example: ''
        max_features:
          description: 'Columns drawn at each node: a count, a share, `sqrt` or `all`.'
          type:
          - number
          - string
          example: ''
        sample_fraction:
          type: number
          description: The size of each tree's bootstrap sample, as a share of the rows.
          example: ''
        seed:
          type: integer
          description: 0 by default.
          example: ''
        note:
          type: string
          maxLength: 10000
          description: Free text.
          example: ''
        append:
          type: boolean
          description: 'In a retraining: use the parent''s rows, and then the new ones.'
          example: ''
      additionalProperties: false
    Job:
      type: object
      properties:
        id:
          type: string
        kind:
          type: string
          enum:
          - train
          - reproduce
        model:
          type: string
        status:
          type: string
          enum:
          - queued
          - running
          - succeeded
          - failed
          - cancelled
        progress:
          type: number
        version:
          type:
          - integer
          - 'null'
        error:
          type:
          - string
          - 'null'
        error_status:
          type:
          - integer
          - 'null'
        error_code:
          type:
          - string
          - 'null'
        error_setting:
          type:
          - string
          - 'null'
        error_column:
          type:
          - string
          - 'null'
        error_row:
          type:
          - integer
          - 'null'
        result:
          type:
          - object
          - 'null'
          additionalProperties: {}
        dataset:
          type: string
        parent:
          type:
          - integer
          - 'null'
        settings:
          type: object
          additionalProperties: {}
        attempts:
          type: integer
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        started_at:
          type:
          - string
          - 'null'
          format: date-time
        finished_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - attempts
      - created_at
      - created_by
      - dataset
      - error
      - error_code
      - error_column
      - error_row
      - error_setting
      - error_status
      - finished_at
      - id
      - kind
      - model
      - parent
      - progress
      - result
      - settings
      - started_at
      - status
      - version
      additionalProperties: true
    Reproduction:
      type: object
      properties:
        model:
          type: string
        version:
          type: integer
        same:
          type: boolean
        fingerprint:
          type: string
        refit_fingerprint:
          type: string
        digest:
          type: string
        refit_digest:
          type: string
        engine_version:
          type: string
        refit_engine_version:
          type: string
      required:
      - digest
      - engine_version
      - fingerprint
      - model
      - refit_digest
      - refit_engine_version
      - refit_fingerprint
      - same
      - version
      additionalProperties: true
    JobsPage:
      type: object
      properties:
        total:
          type: integer
        jobs:
          type: array
          items:
            $ref: '#/components/schemas/Job'
      required:
      - jobs
      - total
      additionalProperties: true
    Move:
      type: object
      properties:
        model:
          type: string
        alias:
          type: string
        revision:
          type: integer
        action:
          type: string
        version:
          type:
          - integer
          - 'null'
        subtree:
          anyOf:
          - $ref: '#/components/schemas/Choice'
          - type: 'null'
        selector:
          type: object
          additionalProperties: {}
        best_cv_score:
          type:
          - number
          - 'null'
        challenger:
          anyOf:
          - $ref: '#/components/schemas/Challenger'
          - type: 'null'
        previous:
          anyOf:
          - $ref: '#/components/schemas/Target'
          - type: 'null'
        restores:
          type:
          - integer
          - 'null'
        reason:
          type: string
        actor:
          type: string
        proposal_id:
          type:
          - integer
          - 'null'
        approved_by:
          type:
          - string
          - 'null'
        at:
          type: string
          format: date-time
      required:
      - action
      - actor
      - alias
      - approved_by
      - at
      - best_cv_score
      - challenger
      - model
      - previous
      - proposal_id
      - reason
      - restores
      - revision
      - selector
      - subtree
      - version
      additionalProperties: true
    AliasesPage:
      type: object
      properties:
        total:
          type: integer
        aliases:
          type: array
          items:
            $ref: '#/components/schemas/Move'
      required:
      - aliases
      - total
      additionalProperties: true
    ChallengerRequest:
      type: object
      properties:
        step:
          type: integer
          description: That step of the pruning sequence.
        alpha:
          type: number
          description: The step whose interval holds this alpha.
        cp:
          type: number
          description: The same, as a share of the root's risk.
        max_leaves:
          type: integer
          description: The best CV score among steps with at most this many leaves.
        rule:
          type: string
          description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        threshold:
          type:
          - number
          - 'null'
          description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
            threshold holds, if it pins one; null sets that aside.
          minimum: 0
          maximum: 1
        version:
          description: A version number, an alias or `latest`.
          type:
          - integer
          - string
        share:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The share of the alias's requests that it answers.
      required:
      - share
      - version
      additionalProperties: false
    PromotionRequest:
      type: object
      properties:
        step:
          type: integer
          description: That step of the pruning sequence.
        alpha:
          type: number
          description: The step whose interval holds this alpha.
        cp:
          type: number
          description: The same, as a share of the root's risk.
        max_leaves:
          type: integer
          description: The best CV score among steps with at most this many leaves.
        rule:
          type: string
          description: The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.
          enum:
          - cv_min
          - cv_1se
          - cv_paired
          - unpruned
        threshold:
          type:
          - number
          - 'null'
          description: Of two classes, answer the positive one where its probability is at least this. By default the alias's
            threshold holds, if it pins one; null sets that aside.
          minimum: 0
          maximum: 1
        reason:
          type: string
          maxLength: 2000
          pattern: \s*\S
          description: Why; kept in the audit log.
        expected_revision:
          type: integer
          minimum: 0
          maximum: 2147483647
          description: Move only if the alias is still at this revision; 0 if it has never existed. With it, the same request
            sent twice acts once.
        allow_incompatible:
          type: boolean
          description: Move a live alias to a version with another target or other classes.
        version:
          description: A version number, an alias or `latest`.
          type:
          - integer
          - string
        challenger:
          description: A second subtree, which answers a share of the requests.
          anyOf:
          - $ref: '#/components/schemas/ChallengerRequest'
          - type: 'null'
      required:
      - reason
      additionalProperties: false
    ProposedMove:
      type: object
      properties:
        revision:
          type: integer
        previous:
          anyOf:
          - $ref: '#/components/schemas/Target'
          - type: 'null'
        version:
          type: integer
        subtree:
          $ref: '#/components/schemas/Choice'
        selector:
          type: object
          additionalProperties: {}
        best_cv_score:
          type:
          - number
          - 'null'
        challenger:
          anyOf:
          - $ref: '#/components/schemas/Challenger'
          - type: 'null'
        restores:
          type:
          - integer
          - 'null'
        allow_incompatible:
          type: boolean
      required:
      - allow_incompatible
      - best_cv_score
      - challenger
      - previous
      - restores
      - revision
      - selector
      - subtree
      - version
      additionalProperties: true
    Proposal:
      type: object
      properties:
        model:
          type: string
        id:
          type: integer
        kind:
          type: string
          enum:
          - promotion
          - rollback
          - policy
        alias:
          type:
          - string
          - 'null'
        status:
          type: string
          enum:
          - pending
          - approved
          - rejected
          - lapsed
        reason:
          type: string
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        closed_at:
          type:
          - string
          - 'null'
          format: date-time
        closed_by:
          type:
          - string
          - 'null'
        closing_reason:
          type:
          - string
          - 'null'
        move:
          anyOf:
          - $ref: '#/components/schemas/ProposedMove'
          - type: 'null'
        policy:
          type:
          - object
          - 'null'
          additionalProperties: {}
        comparison:
          anyOf:
          - $ref: '#/components/schemas/Comparison'
          - type: 'null'
        challenger_comparison:
          anyOf:
          - $ref: '#/components/schemas/Comparison'
          - type: 'null'
        evaluations:
          type: array
          items:
            $ref: '#/components/schemas/EvaluationSummary'
      required:
      - alias
      - challenger_comparison
      - closed_at
      - closed_by
      - closing_reason
      - comparison
      - created_at
      - created_by
      - evaluations
      - id
      - kind
      - model
      - move
      - policy
      - reason
      - status
      additionalProperties: true
    Proposed:
      type: object
      properties:
        proposal:
          $ref: '#/components/schemas/Proposal'
      required:
      - proposal
      additionalProperties: true
    HistoryPage:
      type: object
      properties:
        total:
          type: integer
        history:
          type: array
          items:
            $ref: '#/components/schemas/Move'
      required:
      - history
      - total
      additionalProperties: true
    MoveRequest:
      type: object
      properties:
        reason:
          type: string
          maxLength: 2000
          pattern: \s*\S
          description: Why; kept in the audit log.
        expected_revision:
          type: integer
          minimum: 0
          maximum: 2147483647
          description: Move only if the alias is still at this revision; 0 if it has never existed. With it, the same request
            sent twice acts once.
        allow_incompatible:
          type: boolean
          description: Move a live alias to a version with another target or other classes.
      required:
      - reason
      additionalProperties: false
    ProposalsPage:
      type: object
      properties:
        total:
          type: integer
        proposals:
          type: array
          items:
            $ref: '#/components/schemas/Proposal'
      required:
      - proposals
      - total
      additionalProperties: true
    Verdict:
      type: object
      properties:
        reason:
          type: string
          maxLength: 2000
          pattern: \s*\S
          description: Why; kept in the audit log.
      required:
      - reason
      additionalProperties: false
    Policy:
      type: object
      properties:
        model:
          type: string
        record:
          type: boolean
        id:
          type:
          - string
          - 'null'
        keep_columns:
          type: array
          items:
            type: string
        keep_days:
          type:
          - integer
          - 'null'
        approvals:
          type: boolean
        reason:
          type:
          - string
          - 'null'
        changed_at:
          type:
          - string
          - 'null'
          format: date-time
        changed_by:
          type:
          - string
          - 'null'
      required:
      - approvals
      - changed_at
      - changed_by
      - id
      - keep_columns
      - keep_days
      - model
      - reason
      - record
      additionalProperties: true
    PolicyRequest:
      type: object
      properties:
        record:
          type: boolean
          description: Record every answer.
        id:
          type:
          - string
          - 'null'
          maxLength: 1000
          pattern: \s*\S
          description: The column that says whom a row is about.
        keep_columns:
          type: array
          maxItems: 1000
          description: Columns to record besides the version's features.
          items:
            type: string
            maxLength: 1000
            pattern: \s*\S
        keep_days:
          type:
          - integer
          - 'null'
          minimum: 1
          maximum: 100000
          description: Erase decisions once they are this old; null keeps them.
        approvals:
          type: boolean
          description: A move of an alias needs a second person's approval.
        reason:
          type: string
          maxLength: 2000
          pattern: \s*\S
          description: Why; kept in the audit log.
      required:
      - reason
      additionalProperties: false
    RecordedDecision:
      type: object
      properties:
        at:
          type: string
          format: date-time
        request_id:
          type: string
        row:
          type: integer
        key:
          type: string
        kind:
          type: string
          enum:
          - prediction
          - explanation
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        version:
          type: integer
        step:
          type: integer
        threshold:
          type:
          - number
          - 'null'
        id:
          type:
          - string
          - 'null'
        prediction:
          type:
          - string
          - integer
          - number
          - boolean
        outcome:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
        inputs:
          type: object
          additionalProperties:
            type:
            - string
            - number
            - 'null'
        kept:
          type: object
          additionalProperties:
            type:
            - string
            - 'null'
        classes:
          type:
          - array
          - 'null'
          items:
            type:
            - string
            - integer
            - number
            - boolean
        probabilities:
          type:
          - array
          - 'null'
          items:
            type: number
        explanation:
          anyOf:
          - $ref: '#/components/schemas/Explanation'
          - type: 'null'
        positive:
          type:
          - string
          - integer
          - number
          - boolean
          - 'null'
        same:
          type:
          - boolean
          - 'null'
      required:
      - alias
      - at
      - classes
      - explanation
      - id
      - inputs
      - kept
      - key
      - kind
      - outcome
      - positive
      - prediction
      - probabilities
      - request_id
      - row
      - same
      - side
      - step
      - threshold
      - version
      additionalProperties: true
    DecisionsPage:
      type: object
      properties:
        total:
          type: integer
        decisions:
          type: array
          items:
            $ref: '#/components/schemas/RecordedDecision'
      required:
      - decisions
      - total
      additionalProperties: true
    ErasureRequest:
      type: object
      properties:
        id:
          type:
          - string
          - integer
          description: Erase the decisions with this id.
        until:
          type: string
          format: date-time
          description: Erase those at or before this time.
        reason:
          type: string
          maxLength: 2000
          pattern: \s*\S
          description: Why; kept in the audit log.
      required:
      - reason
      additionalProperties: false
    Erasure:
      type: object
      properties:
        model:
          type: string
        erased:
          type: integer
        datasets:
          type: array
          items:
            type: string
        unchecked_datasets:
          type: array
          items:
            type: string
      required:
      - datasets
      - erased
      - model
      - unchecked_datasets
      additionalProperties: true
    Posted:
      type: object
      properties:
        model:
          type: string
        at:
          type: string
          format: date-time
        key:
          type: string
        matched:
          type: integer
        unmatched:
          type: integer
        unmatched_ids:
          type: array
          items:
            type: string
        empty:
          type: integer
      required:
      - at
      - empty
      - key
      - matched
      - model
      - unmatched
      - unmatched_ids
      additionalProperties: true
    Posting:
      type: object
      properties:
        model:
          type: string
        at:
          type: string
          format: date-time
        key:
          type: string
        matched:
          type: integer
        unmatched:
          type: integer
      required:
      - at
      - key
      - matched
      - model
      - unmatched
      additionalProperties: true
    PostingsPage:
      type: object
      properties:
        total:
          type: integer
        postings:
          type: array
          items:
            $ref: '#/components/schemas/Posting'
      required:
      - postings
      - total
      additionalProperties: true
    DriftRequest:
      type: object
      properties:
        encoding:
          type:
          - string
          - 'null'
          description: The file's text encoding.
        delimiter:
          type:
          - string
          - 'null'
          description: What separates the cells of a line.
        sheet:
          type:
          - string
          - 'null'
          description: The name of the workbook's sheet; the first by default.
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          - 'null'
        decimal:
          type:
          - string
          - 'null'
          description: 'The decimal mark: a point or a comma.'
        date_order:
          type:
          - string
          - 'null'
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          - null
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          - 'null'
          items:
            type:
            - string
            - number
        letter_case:
          type:
          - string
          - 'null'
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          - null
        rows:
          description: One object a row.
          type: array
          items:
            type: object
            additionalProperties: {}
        columns:
          description: One list a column.
          type: object
          additionalProperties:
            type: array
            items: {}
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          anyOf:
          - $ref: '#/components/schemas/DecisionWindow'
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
          description: The id of a stored dataset.
      additionalProperties: false
    DriftRequestForm:
      type: object
      properties:
        data:
          description: The table.
          type: string
          format: binary
        encoding:
          type: string
          description: The file's text encoding.
          example: ''
        delimiter:
          type: string
          description: What separates the cells of a line.
          example: ''
        sheet:
          type: string
          description: The name of the workbook's sheet; the first by default.
          example: ''
        header:
          description: "The line that names the columns, from 1, or `none` to call them x0, x1, \u2026"
          type:
          - string
          - integer
          example: ''
        decimal:
          type: string
          description: 'The decimal mark: a point or a comma.'
          example: ''
        date_order:
          type: string
          description: Whether the day or the month comes first.
          enum:
          - dmy
          - mdy
          example: ''
        missing:
          description: More marks that mean a missing value.
          type:
          - array
          - string
          - number
          items:
            type:
            - string
            - number
          example: []
        letter_case:
          type: string
          description: Whether levels that differ only in case are one.
          enum:
          - fold
          - keep
          example: ''
        decisions:
          description: The model's recorded decisions, with their outcomes. {} is all.
          example: ''
          $ref: '#/components/schemas/DecisionWindow'
        dataset:
          type: string
          description: The id of a stored dataset.
          example: ''
      additionalProperties: false
    DriftBin:
      type: object
      properties:
        label:
          type: string
        node:
          type:
          - integer
          - 'null'
        rows:
          type: integer
        share:
          type: number
        training_share:
          type: number
        drifted:
          type: boolean
      required:
      - drifted
      - label
      - node
      - rows
      - share
      - training_share
      additionalProperties: true
    Stability:
      type: object
      properties:
        name:
          type: string
        psi:
          type:
          - number
          - 'null'
        net_psi:
          type:
          - number
          - 'null'
        status:
          type: string
          enum:
          - stable
          - watch
          - drifted
          - unknown
        missing_share:
          type: number
        unseen_share:
          type: number
        bins:
          type: array
          items:
            $ref: '#/components/schemas/DriftBin'
      required:
      - bins
      - missing_share
      - name
      - net_psi
      - psi
      - status
      - unseen_share
      additionalProperties: true
    TableDrift:
      type: object
      properties:
        request_id:
          type: string
        model:
          type: string
        version:
          type: integer
        alias:
          type:
          - string
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        digest:
          type: string
        subtree:
          $ref: '#/components/schemas/Choice'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/RowWarning'
        rows:
          type: integer
        status:
          type: string
          enum:
          - stable
          - watch
          - drifted
          - unknown
        net_psi:
          type: number
        features:
          type: array
          items:
            $ref: '#/components/schemas/Stability'
        leaves:
          $ref: '#/components/schemas/Stability'
        predictions:
          $ref: '#/components/schemas/Stability'
        notes:
          type: array
          items:
            type: string
      required:
      - alias
      - digest
      - features
      - leaves
      - model
      - net_psi
      - notes
      - predictions
      - request_id
      - rows
      - side
      - status
      - subtree
      - version
      - warnings
      additionalProperties: true
    Recommendation:
      type: object
      properties:
        action:
          type: string
          enum:
          - keep
          - change_step
          - retrain
          - wait
        text:
          type: string
        step:
          type:
          - integer
          - 'null'
      required:
      - action
      - step
      - text
      additionalProperties: true
    Drift:
      type: object
      properties:
        rows:
          type: integer
        status:
          type: string
          enum:
          - stable
          - watch
          - drifted
          - unknown
        net_psi:
          type: number
        features:
          type: array
          items:
            $ref: '#/components/schemas/Stability'
        leaves:
          $ref: '#/components/schemas/Stability'
        predictions:
          $ref: '#/components/schemas/Stability'
      required:
      - features
      - leaves
      - net_psi
      - predictions
      - rows
      - status
      additionalProperties: true
    LiveStep:
      type: object
      properties:
        step:
          type: integer
        leaves:
          type: integer
        score:
          type: number
        se:
          type: number
        gain:
          type: number
        gain_se:
          type: number
      required:
      - gain
      - gain_se
      - leaves
      - score
      - se
      - step
      additionalProperties: true
    LiveScores:
      type: object
      properties:
        rows:
          type: integer
        task:
          type: string
        metric:
          type: string
        score:
          type: number
        se:
          type: number
        predicted:
          type: number
        observed:
          type: number
        best_step:
          type: integer
        best_leaves:
          type: integer
        gain:
          type: number
        gain_se:
          type: number
        is_better:
          type: boolean
        leaves:
          type: array
          items:
            $ref: '#/components/schemas/LeafRate'
        steps:
          type: array
          items:
            $ref: '#/components/schemas/LiveStep'
      required:
      - best_leaves
      - best_step
      - gain
      - gain_se
      - is_better
      - leaves
      - metric
      - observed
      - predicted
      - rows
      - score
      - se
      - steps
      - task
      additionalProperties: true
    CurrentRecord:
      type: object
      properties:
        since:
          type: string
          format: date-time
        until:
          type: string
          format: date-time
        version:
          type: integer
        step:
          type:
          - integer
          - 'null'
        threshold:
          type:
          - number
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        decisions:
          type: integer
        without_outcome:
          type: integer
        drift:
          anyOf:
          - $ref: '#/components/schemas/Drift'
          - type: 'null'
        outcomes:
          anyOf:
          - $ref: '#/components/schemas/LiveScores'
          - type: 'null'
        drift_since:
          type: string
          format: date-time
        cv_score:
          type:
          - number
          - 'null'
        cv_se:
          type:
          - number
          - 'null'
      required:
      - cv_score
      - cv_se
      - decisions
      - drift
      - drift_since
      - outcomes
      - side
      - since
      - step
      - threshold
      - until
      - version
      - without_outcome
      additionalProperties: true
    SubtreeRecord:
      type: object
      properties:
        since:
          type: string
          format: date-time
        until:
          type: string
          format: date-time
        version:
          type: integer
        step:
          type:
          - integer
          - 'null'
        threshold:
          type:
          - number
          - 'null'
        side:
          type:
          - string
          - 'null'
          enum:
          - champion
          - challenger
          - null
        decisions:
          type: integer
        without_outcome:
          type: integer
        drift:
          anyOf:
          - $ref: '#/components/schemas/Drift'
          - type: 'null'
        outcomes:
          anyOf:
          - $ref: '#/components/schemas/LiveScores'
          - type: 'null'
      required:
      - decisions
      - drift
      - outcomes
      - side
      - since
      - step
      - threshold
      - until
      - version
      - without_outcome
      additionalProperties: true
    Monitoring:
      type: object
      properties:
        model:
          type: string
        alias:
          type: string
        period:
          type: string
          enum:
          - day
          - week
          - month
        decisions:
          type: integer
        without_outcome:
          type: integer
        unmatched_outcomes:
          type: integer
        status:
          type: string
          enum:
          - stable
          - watch
          - drifted
          - unknown
        recommendation:
          $ref: '#/components/schemas/Recommendation'
        current:
          anyOf:
          - $ref: '#/components/schemas/CurrentRecord'
          - type: 'null'
        subtrees:
          type: array
          items:
            $ref: '#/components/schemas/SubtreeRecord'
        periods:
          type: array
          items:
            $ref: '#/components/schemas/SubtreeRecord'
        notes:
          type: array
          items:
            type: string
      required:
      - alias
      - current
      - decisions
      - model
      - notes
      - period
      - periods
      - recommendation
      - status
      - subtrees
      - unmatched_outcomes
      - without_outcome
      additionalProperties: true
    InlineTable:
      type: object
      properties:
        rows:
          description: One object a row.
          type: array
          items:
            type: object
            additionalProperties: {}
        columns:
          description: One list a column.
          type: object
          additionalProperties:
            type: array
            items: {}
      additionalProperties: false
    InlineTableForm:
      type: object
      properties:
        data:
          description: The table.
          type: string
          format: binary
      additionalProperties: false
    Dataset:
      type: object
      properties:
        id:
          type: string
        name:
          type:
          - string
          - 'null'
        bytes:
          type: integer
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        erased_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - bytes
      - created_at
      - created_by
      - erased_at
      - id
      - name
      additionalProperties: true
    DatasetsPage:
      type: object
      properties:
        total:
          type: integer
        datasets:
          type: array
          items:
            $ref: '#/components/schemas/Dataset'
      required:
      - datasets
      - total
      additionalProperties: true
    Event:
      type: object
      properties:
        id:
          type: integer
        at:
          type: string
          format: date-time
        actor:
          type: string
        action:
          type: string
        model:
          type:
          - string
          - 'null'
        subject:
          type: string
        details:
          type: object
          additionalProperties: {}
        seal_before:
          type:
          - string
          - 'null'
        seal_after:
          type:
          - string
          - 'null'
        hash:
          type: string
        edited:
          type: boolean
      required:
      - action
      - actor
      - at
      - details
      - edited
      - hash
      - id
      - model
      - seal_after
      - seal_before
      - subject
      additionalProperties: true
    EventsPage:
      type: object
      properties:
        total:
          type: integer
        events:
          type: array
          items:
            $ref: '#/components/schemas/Event'
      required:
      - events
      - total
      additionalProperties: true
    Verification:
      type: object
      properties:
        intact:
          type: boolean
        head:
          type: string
        events:
          type: integer
        problems:
          type: array
          items:
            type: string
      required:
      - events
      - head
      - intact
      - problems
      additionalProperties: true
    KeyRequest:
      type: object
      properties:
        name:
          type: string
          description: The actor's name in the audit log.
        role:
          type: string
          enum:
          - predict
          - read
          - train
          - admin
        models:
          type:
          - array
          - 'null'
          description: 'The only models that it sees: names, or patterns such as `credit-*`. By default, its maker''s.'
          items:
            type: string
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
          description: When it stops working. By default, when its maker does.
      required:
      - name
      - role
      additionalProperties: false
    NewKey:
      type: object
      properties:
        name:
          type: string
        role:
          type: string
          enum:
          - predict
          - read
          - train
          - admin
        models:
          type:
          - array
          - 'null'
          items:
            type: string
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
        created_at:
          type: string
          format: date-time
        key:
          type: string
      required:
      - created_at
      - expires_at
      - key
      - models
      - name
      - role
      additionalProperties: true
    Key:
      type: object
      properties:
        name:
          type: string
        role:
          type: string
          enum:
          - predict
          - read
          - train
          - admin
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        revoked_at:
          type:
          - string
          - 'null'
          format: date-time
        models:
          type:
          - array
          - 'null'
          items:
            type: string
        expires_at:
          type:
          - string
          - 'null'
          format: date-time
      required:
      - created_at
      - created_by
      - expires_at
      - models
      - name
      - revoked_at
      - role
      additionalProperties: true
    KeysPage:
      type: object
      properties:
        total:
          type: integer
        keys:
          type: array
          items:
            $ref: '#/components/schemas/Key'
      required:
      - keys
      - total
      additionalProperties: true
    Health:
      type: object
      properties:
        status:
          type: string
      required:
      - status
      additionalProperties: true
  responses:
    Problem:
      description: The request failed.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  securitySchemes:
    key:
      type: http
      scheme: bearer
