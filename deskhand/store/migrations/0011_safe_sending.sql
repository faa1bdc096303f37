-- Digests of the API's idempotency keys, each with a digest of the ticket that first came with it.
create table idempotency_keys (
    tenant text not null,
    key text not null,
    content text not null,
    used_at timestamptz not null,
    primary key (tenant, key)
);
call guard_by_tenant('idempotency_keys');

-- Set in the row of '*'. Whatever was written before the second time may have been answered after
-- the backup was taken. That time is null until an operator says that the restore is finished.
alter table tenants add column restored_at timestamptz, add column restore_finished_at timestamptz;

-- A worker that has lost its database session may still be sending, so the session proves nothing.
alter table dispatches drop column server_started_at;
alter table dispatches alter column sender type boolean using sender is not null;
alter table dispatches alter column sender set default false, alter column sender set not null;
alter table dispatches rename column sender to is_sending;

-- A question counts as asked once it is delivered, and no longer while it waits for review.
select set_config('deskhand.reach', 'service', true);
update conversations
set state = jsonb_set(state::jsonb, '{task,asked}', 'null')::json, version = version + 1
where json_typeof(state #> '{task,asked}') = 'array' and exists (
    select from json_each(state -> 'drafts') as draft
    where draft.value #>> '{action,purpose}' = 'clarify');
