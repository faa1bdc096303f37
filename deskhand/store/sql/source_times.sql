-- name: take_turn
select pg_advisory_xact_lock(hashtext('deskhand.source_times'), hashtext(%s));

-- name: latest
select kind, id, updated_at, changed_at, deleted_by
from unnest(%(kinds)s::text[], %(ids)s::text[]) as wanted (kind, id)
join source_times on tenant = %(tenant)s and mark = tombstone(kind, id);

-- name: save
insert into source_times (tenant, mark, updated_at, changed_at, deleted_by)
values (%s, tombstone(%s, %s), %s, %s, %s)
on conflict (tenant, mark) do update
set updated_at = excluded.updated_at, changed_at = excluded.changed_at,
    deleted_by = excluded.deleted_by;
