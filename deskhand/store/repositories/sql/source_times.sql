-- name: lock
select pg_advisory_xact_lock(hashtext('deskhand.source_times'), hashtext(%s));

-- name: latest
-- Under row security an index serves only plain values, so the hashes are computed first. The
-- limit makes it one probe a row, whatever the planner believes about a table that is filling up.
with wanted as materialized (
    select kind, id, tombstone(kind, id) as mark
    from unnest(%(kinds)s::text[], %(ids)s::text[]) as given (kind, id)
)
select kind, id, updated_at, changed_at, deleted_by from wanted, lateral (
    select * from source_times where tenant = %(tenant)s and mark = wanted.mark limit 1
) as latest;

-- name: save
insert into source_times (tenant, mark, updated_at, changed_at, deleted_by)
values (%s, tombstone(%s, %s), %s, %s, %s)
on conflict (tenant, mark) do update
set updated_at = excluded.updated_at, changed_at = excluded.changed_at,
    deleted_by = excluded.deleted_by;
