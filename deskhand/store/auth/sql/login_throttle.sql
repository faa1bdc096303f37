-- name: lock
select pg_advisory_xact_lock(hashtext('deskhand.sign_in_attempts'));

-- name: expire
delete from sign_in_attempts where at < now() - %s;

-- name: count
select count(*) filter (where name_hash = %(name_hash)s and address = %(address)s),
    count(*) filter (where name_hash = %(name_hash)s),
    count(*) filter (where address = %(address)s)
from sign_in_attempts where name_hash = %(name_hash)s or address = %(address)s;

-- name: add
insert into sign_in_attempts (name_hash, address) values (%(name_hash)s, %(address)s);

-- name: clear_attempts
delete from sign_in_attempts where name_hash = %(name_hash)s and address = %(address)s;

-- name: record_failure
-- Also for a name that nobody has, so that both take as long.
insert into audit (tenant, who, what, about, detail)
select %(tenant)s, %(who)s, 'failed to sign in', '', %(detail)s
where exists (select from accounts where tenant = %(tenant)s);
