-- The statements below read every tenant's rows, which row security would otherwise hide.
select set_config('deskhand.reach', 'service', true);

-- A doc that was stored before audiences had to be stated keeps its audience in later versions
-- that state none.
alter table documents add column grandfathered boolean not null default true;
alter table documents alter column grandfathered set default false;

-- A hash of the Kafka key that a doc or record came with, since a tombstone has nothing else.
alter table documents add column message_key text;
alter table records add column message_key text;
create index documents_by_message_key on documents (message_key) where message_key is not null;
create index records_by_message_key on records (message_key) where message_key is not null;
create index documents_of_any_tenant on documents (id);
create index records_of_any_tenant on records (id);

-- How its source dated the latest version or deletion of each doc and record. It outlives the
-- thing itself, and so names it by a hash.
create table source_times (
    tenant text not null,
    mark uuid not null,
    updated_at timestamptz,
    changed_at timestamptz,
    -- Hashes of the undated messages that deleted it, to recognise one that is delivered again.
    deleted_by text[] not null default '{}',
    primary key (tenant, mark)
);

insert into source_times (tenant, mark, updated_at)
select distinct on (tenant, id) tenant, tombstone('*', id), (info ->> 'updated_at')::timestamptz
from documents where info ->> 'updated_at' is not null
order by tenant, id, seq desc;

-- A record that its source did not date was given the time of its import.
insert into source_times (tenant, mark, updated_at)
select distinct on (tenant, kind, id) tenant, tombstone(kind, id), updated_at
from records where updated_at < added_at
order by tenant, kind, id, seq desc;

call guard_by_tenant('source_times');
