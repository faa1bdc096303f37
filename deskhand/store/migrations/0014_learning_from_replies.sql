-- A reply that was sent from another helpdesk is no action, so its question goes with its thread.
alter table approvals add column thread_id text;
create index approvals_by_thread on approvals (tenant, thread_id);
create trigger stays_erased_with_thread before insert on approvals for each row
    when (is_thread_gone(new.tenant, new.thread_id)) execute function skip_row();

-- What people made of the best passage for a message. It holds nobody's words, and names no doc.
create table answer_outcomes (
    tenant text not null,
    -- A digest of the message's id.
    message text not null,
    seq bigint generated always as identity,
    basis text not null,
    confidence double precision not null,
    was_draft boolean not null,
    is_right boolean not null,
    primary key (tenant, message)
);
create index answer_outcomes_in_order on answer_outcomes (tenant, seq);
call guard_by_tenant('answer_outcomes');
