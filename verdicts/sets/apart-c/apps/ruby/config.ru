# frozen_string_literal: true

require 'cgi'
require 'connection_pool'
require 'mysql2'
require 'pg'
require 'sinatra/base'
require 'sqlite3'

# Serves the staff's shifts and leave, and leaflets for patients. Sleeps stand for waits for storage.
class Rota < Sinatra::Base
  POSTGRES = ConnectionPool.new(size: Integer(ENV.fetch('POOL', 16)), timeout: 20) do
    PG.connect('postgresql://app:app@127.0.0.1/app?sslmode=disable')
  end
  ON_CALL = Mutex.new
  LEAFLET_IDS = Queue.new((0...20).to_a)

  def self.slow_query(milliseconds)
    POSTGRES.with { |connection| connection.exec_params('SELECT pg_sleep($1)', [milliseconds / 1000.0]).clear }
  end

  def self.reload_forever(locked)
    loop do
      sleep 1.05
      locked ? ON_CALL.synchronize { slow_query(950) } : slow_query(950)
    end
  end

  Thread.new { reload_forever(ENV['RELOAD'] == 'locked') } if ENV.key?('RELOAD')

  helpers do
    def cpu_milliseconds = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :float_millisecond)

    # Takes a given time of CPU, so that a case is the same on any machine.
    def shift_table(milliseconds)
      finish = cpu_milliseconds + milliseconds
      loop do
        table = Array.new(100) { |shift| "<tr><td>#{CGI.escapeHTML("Shift #{shift} & cover")}</td></tr>" }.join
        return table if cpu_milliseconds >= finish
      end
    end

    def mariadb
      Thread.current[:mariadb] ||= Mysql2::Client.new(host: '127.0.0.1', username: 'app', password: 'app', database: 'app')
    end

    def leaflets
      Thread.current[:leaflets] ||= SQLite3::Database.new(ENV.fetch('LEAFLETS'), readonly: true)
    end
  end

  get '/shifts' do
    Rota.slow_query(Float(params[:ms]))
    shift_table(Float(params[:render]))
  end

  get '/on-call' do
    doctor = ON_CALL.synchronize { 'Dr Okafor' }
    Rota.slow_query(6)
    doctor
  end

  get '/leave' do
    mariadb.query('SELECT SLEEP(0.026)').count.to_s
  end

  get '/leaflet' do
    id = LEAFLET_IDS.pop
    LEAFLET_IDS << id
    sleep(id.zero? ? 0.22 : 0.02)
    leaflets.get_first_value('SELECT title FROM leaflets WHERE id = ?', id)
  end
end

run Rota
