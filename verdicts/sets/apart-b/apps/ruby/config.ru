# frozen_string_literal: true

require 'connection_pool'
require 'erb'
require 'net/http'
require 'pg'
require 'sinatra/base'

# The shop's members' club, on Sinatra. Environment variables choose its faults.
class Club < Sinatra::Base
  DB = ConnectionPool.new(size: 40, timeout: 10) { PG.connect(host: '127.0.0.1', dbname: 'app', user: 'app', password: 'app') }
  CALENDAR = ERB.new(<<~HTML)
    <% days.times do |day| %><li><%= ERB::Util.h((Time.at(0) + (day * 86_400)).utc.strftime('%A, %-d %B')) %></li><% end %>
  HTML

  helpers do
    def calendar
      CALENDAR.result_with_hash(days: Integer(ENV.fetch('CALENDAR_DAYS', '7')))
    end

    def call_partner
      uri = URI(ENV.fetch('PARTNER_URL'))
      Thread.current[:partner] ||= Net::HTTP.start(uri.host, uri.port)
      Thread.current[:partner].get(uri.path).body
    end
  end

  get('/calendar') { calendar }

  get('/points') { call_partner + calendar }

  get('/balance') { DB.with { |db| db.exec('SELECT balance(7)').getvalue(0, 0) } }

  get '/join' do
    DB.with do |db|
      db.transaction do
        db.exec("LOCK TABLE members IN #{ENV.fetch('MEMBERS_LOCK')} MODE")
        db.exec('INSERT INTO members (credit) VALUES (balance(7)) RETURNING id').getvalue(0, 0)
      end
    end
  end
end

run Club
