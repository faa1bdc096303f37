-- name: lock
select pg_advisory_xact_lock(hashtext('deskhand.models'), hashtext(%s));

-- name: versions
select version, active, is_condemned, created_at, report::text,
    dataset, playbook_digest, encoder, base_encoder, target_precision, teams, reviewed_until
from intent_models where tenant = %(tenant)s and (active or not %(only_active)s)
order by version;

-- name: weights
select model from intent_models where tenant = %s and version = %s;

-- name: is_unchanged
select from intent_models where tenant = %s and version = %s and is_condemned = %s;

-- name: deactivate
update intent_models set active = false where tenant = %s and active;

-- name: activate
update intent_models set active = true where tenant = %s and version = %s;

-- name: add
insert into intent_models (
    tenant, version, active, dataset, playbook_digest, encoder, base_encoder, target_precision,
    teams, reviewed_until, report, model
)
select %(tenant)s, coalesce(max(version), 0) + 1, true, %(dataset)s, %(playbook_digest)s,
    %(encoder)s, %(base_encoder)s, %(target_precision)s, %(teams)s, %(reviewed_until)s,
    %(report)s::json, %(model)s
from intent_models where tenant = %(tenant)s
returning version;

-- name: add_examples
insert into training_examples (tenant, dataset, position, text, intent, team)
select %s, %s, position, text, intent, team
from unnest(%s::text[], %s::text[], %s::text[]) with ordinality
    as given (text, intent, team, position)
on conflict do nothing;

-- name: intents
select distinct trim(intent) from training_examples where tenant = %s and dataset = %s;

-- name: examples
select text, intent, team from training_examples
where tenant = %s and dataset = %s order by position;

-- name: erased_examples
select words from unnest(%(gists)s::text[]) as given (words)
where is_buried(%(tenant)s, 'example', words);
