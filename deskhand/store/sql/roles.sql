-- name: bypasses_row_security
select rolsuper or rolbypassrls from pg_roles where rolname = current_user;

-- name: restricted_role
-- Roles belong to the whole server. Only superusers share one, since its members can read every
-- database that uses it. A database's owner can switch to pg_database_owner with no other right.
select case
    when rolsuper then 'deskhand_restricted'
    when pg_has_role('pg_database_owner', 'member') then 'pg_database_owner'
    else 'deskhand_restricted_' || oid
end
from pg_roles where rolname = current_user;

-- name: role_exists
select from pg_roles where rolname = %s;

-- name: create_role
-- The first start of another database on this server may be creating it too.
do $$ begin
    create role {role} nologin nobypassrls;
    grant {role} to current_user;
exception when duplicate_object or unique_violation then null;
end $$;

-- name: has_every_table
select bool_and(has_table_privilege(pg_roles.oid, pg_class.oid, 'insert'))
from pg_roles, pg_class
where rolname = %s and relnamespace = 'deskhand'::regnamespace and relkind = 'r';

-- name: grant_tables
grant usage on schema deskhand to {role};
grant select, insert, update, delete on all tables in schema deskhand to {role};
