/** Hither for Java. Start with {@link hither.Store}. */
package hither;
