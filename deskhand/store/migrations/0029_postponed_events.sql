-- For a statement over all tenants. It is false while the tenant's erasure runs or waits to run.
-- Once it has been true, no erasure of that tenant starts until the transaction ends.
create function try_exclude_erasure(tenant text) returns boolean language plpgsql as $$
begin
    return pg_try_advisory_xact_lock_shared(hashtext('deskhand.erasure'), hashtext(tenant));
end $$;

-- The events that a projection passed over because their tenant had an erasure under way.
create table postponed_events (
    projection text not null,
    tenant text not null,
    xact xid8 not null,
    seq bigint not null,
    primary key (projection, seq)
);
call guard_by_tenant('postponed_events');
