-- What the helpdesk lists. It is narrow, so that filtering does not read conversations' state.
create table queue (
    tenant text not null,
    thread_id text not null,
    title text not null,
    customer text not null,
    status text not null,
    needs_person boolean not null,
    team text,
    assignee text,
    intent text,
    reason text,
    priority text not null,
    due timestamptz,
    written_at timestamptz not null,
    -- The ids of the classify and route actions that wait for review.
    labels text[] not null,
    words text not null,
    primary key (tenant, thread_id)
);
create index queue_waiting on queue (tenant, due, written_at desc, thread_id) where needs_person;
create index queue_in_order on queue (tenant, due, written_at desc, thread_id);
create index queue_reasons on queue (tenant, reason) where reason is not null;
call guard_by_tenant('queue');

-- How far each reader of the event log has got.
create table followers (
    name text primary key,
    tenant text not null default '*',
    xact xid8 not null default '0',
    seq bigint not null default 0
);
call guard_by_tenant('followers');

create index events_set_aside on events (tenant, seq) where topic = 'dead-letters';

-- Dead letters that a person has retried or dismissed.
create table settled_letters (
    tenant text not null,
    id text not null,
    primary key (tenant, id)
);
call guard_by_tenant('settled_letters');

-- The batch that each stage of each process took up last. See store/strikes.py.
create table batches_in_hand (
    process uuid not null,
    stage text not null,
    tenant text not null default '*',
    session integer not null,
    marks bigint[] not null,
    alone boolean not null,
    taken_at timestamptz not null default now(),
    primary key (process, stage)
);
call guard_by_tenant('batches_in_hand');
