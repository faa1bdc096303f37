-- The sites and sitemaps that workers refresh. The URL is also the origin of their docs.
create table sites (
    tenant text not null,
    url text not null,
    -- The URL that its pages begin with. The first crawl that finds a doc settles it.
    folder text,
    crawled_at timestamptz,
    -- What the last crawl could not do.
    problem text,
    -- The lease of the process that is crawling it.
    leased_to uuid,
    leased_until timestamptz,
    is_indexing boolean not null default false,
    primary key (tenant, url)
);
call guard_by_tenant('sites');

-- What a conditional request needs, and what an answer of "not modified" leaves out.
create table site_pages (
    tenant text not null,
    site text not null,
    page json not null,
    foreign key (tenant, site) references sites on delete cascade
);
create index site_pages_by_site on site_pages (tenant, site);
call guard_by_tenant('site_pages');

-- The --base-url that a file or folder was added with.
create table doc_base_urls (
    tenant text not null,
    origin text not null,
    base_url text not null,
    primary key (tenant, origin)
);
call guard_by_tenant('doc_base_urls');
